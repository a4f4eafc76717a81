"""The app as a new user meets it."""

import shutil
from io import BytesIO

import pytest

from survey import outings
from survey.app.visiting import visit
from survey.browsing import both_browsers, card, expect, judge, press, require_accessible, save, total

openpyxl = pytest.importorskip("openpyxl")


def choose(page, field, folder, file=None):
    page.click(f"#{field} > button")
    page.fill("#folder-path", str(folder))
    press(page, "Enter")
    expect(page.locator("#chooser")).to_have_attribute("aria-busy", "false")
    if file:
        page.check(f"#entries label:has-text('{file}') input")
    page.click("#use-chosen")


def survey_a_day(page, day):
    choose(page, "sources", day)
    expect(page.locator("#recordings")).to_contain_text("No positions")
    choose(page, "tracks", day, "log.gpx")
    expect(page.locator("#recordings")).to_contain_text("Positions: log.gpx")
    page.click("#begin")
    page.click("#clock [value=right]", timeout=120_000)
    expect(page.locator("#totals")).to_be_visible(timeout=120_000)


@pytest.mark.slow
@both_browsers
def test_from_an_empty_folder_to_a_workbook_without_a_command(page, app, days, requests, tmp_path):
    page.goto(app.address)
    expect(page.locator("#none")).to_be_visible()
    assert "token" not in page.evaluate("location.href")
    for name, day in (("Last year", "old"), ("This year", "day1")):
        page.click("text=New survey")
        page.fill("[name=name]", name)
        survey_a_day(page, days / day)
        page.click("text=All surveys")
    page.click("#surveys >> text=This year")
    judge(page, 1, "confirmed")
    expect(total(page, "Confirmed")).to_have_text("1")
    page.click("text=Add a day")
    survey_a_day(page, days / "day2")
    expect(page.locator(".card .stamp")).to_have_text(["confirmed", "", ""])
    page.click("#compare")
    page.check("#comparing label:has-text('Last year') input")
    page.click("#comparing .primary")
    expect(page.locator(".card .facts")).to_have_text(["still there", "new", "not compared"])
    expect(page.locator("#days")).to_contain_text("compared with 14 March 2024")
    judge(page, 3, "rejected")
    expect(card(page, 3).locator(".stamp")).to_have_text("rejected")

    page.click("#crew")
    workbook = openpyxl.load_workbook(BytesIO(save(page, "#listing .primary")))
    assert workbook.worksheets[0].max_row == 1 + 2
    press(page, "Escape")
    page.click("#plan")
    page.click("text=Work it out")
    assert openpyxl.load_workbook(BytesIO(save(page, "text=Download the workbook"))).sheetnames[0] == "Summary"
    assert all(address.startswith(f"http://127.0.0.1:{app.port}/") for address in requests)


@pytest.mark.slow
def test_the_example_is_called_generated_and_has_something_of_everything(page, app):
    visit(page, app.address)
    page.click("#example")
    expect(page.locator("h1")).to_have_text("Example town (generated)")
    expect(page.locator("main .warning").first).to_contain_text("generated")
    expect(page.locator("#conditions li")).to_have_count(4)
    expect(page.locator("#since li")).to_contain_text(["new", "still there", "not compared", "not found again"])
    for ranking, street in (
        ("streets", "Mill Lane"),
        ("worse", "Mill Lane"),
        ("unseen", "Church Street"),
        ("undriven", "Orchard Close"),
    ):
        page.select_option("#ranking", ranking)
        expect(page.locator("#worst tbody")).to_contain_text(street)


def test_the_programmes_form_gives_what_rdd_plan_gives(page, app, example, rdd, tmp_path):
    shutil.copytree(example, tmp_path / "surveys/example")
    visit(page, app.address, "surveys/example/")
    page.click("#plan")
    page.fill("#programme [name=budget]", "20 000")
    page.click("text=Work it out")
    expect(page.locator("#programme .mistake")).to_contain_text("rate")
    for field, rate in zip(
        page.locator("#treatment-rules [data-column=rate]").all(), ("3", "40", "22,5", "90"), strict=True
    ):
        field.fill(rate)
    page.fill("#programme [name=years]", "2")
    (tmp_path / "rules.xlsx").write_bytes(save(page, "#save-rules"))
    page.click("text=Work it out")
    assert rdd("plan surveys/example --rules rules.xlsx --budget 20000 --years 2 --out plan.csv")[0] == 0
    expect(page.locator("#sections tbody tr")).to_have_count(len(outings.rows("plan.csv")))
    assert page.locator("#plan-map path").count() > 2
    assert save(page, "#planned [value=csv]") == (tmp_path / "plan.csv").read_bytes()
    page.reload()
    page.click("#plan")
    expect(page.get_by_label("resurfacing: Your rate")).to_have_value("22.5")


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1440])
def test_every_screen_fits_and_axe_finds_nothing(page, app, client, example, days, tmp_path, width):
    shutil.copytree(example, tmp_path / "surveys/example")
    client.finish("asks", sources=[days / "day1/drive.mp4"], tracks=[days / "old/log.gpx"])
    page.set_viewport_size({"width": width, "height": 850})
    screens = {
        "": [("#surveys li",), ("#merge", "#merging")],
        "new": [("#looking",), ("#sources > button", "#chooser")],
        "progress/asks": [("#clock",)],
        "photo": [("#pick",)],
        "surveys/example/": [
            ("#totals",),
            ("#compare", "#comparing"),
            ("#crew", "#listing"),
            ("#export", "#exporting"),
        ],
    }
    screens["surveys/example/"] += [
        ("#plan", "text=Work it out", "#sections"),
        ("#walk-open", "#walk img"),
        (".card .photo", "#detail img"),
    ]
    for path, states in screens.items():
        visit(page, app.address, path)
        for *buttons, shown in states:
            for button in buttons:
                page.locator(button).first.press("Enter")
            expect(page.locator(shown).first).to_be_visible()
            require_accessible(page)
            assert page.evaluate(
                "[...document.querySelectorAll('html, dialog')].every((each) => each.scrollWidth <= each.clientWidth)"
            )
            press(page, "Escape")


def test_the_keyboard_alone_chooses_footage_and_starts_a_survey(page, app, days, tmp_path):
    shutil.copytree(days / "day1", tmp_path / "surveys/card")
    visit(page, app.address, "new")
    press(page, "Tab", "Tab", "A", "Tab", "Enter")
    expect(page.locator("#entries button")).to_have_text("card")
    while not page.evaluate("document.activeElement.matches('.folder')"):
        press(page, "Tab")
    press(page, "Enter")
    expect(page.locator("#entries input")).to_be_focused()
    press(page, "Space", "Tab", "Enter")
    expect(page.locator("#recordings")).to_contain_text("drive.mp4")
    press(page, "Shift+Tab", "Enter")
    expect(page.locator(".card")).to_have_count(2, timeout=120_000)
