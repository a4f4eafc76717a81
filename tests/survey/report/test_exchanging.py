"""An office and a crew, each with its own browser and a copy of the report, and files going between them."""

from pathlib import Path

import pytest

from rdd.survey.publish import open_analysis
from survey import outings
from survey.browsing import both_browsers, card, expect, judge, listed, load, press, rows_of, save, save_surely


@pytest.fixture
def folder(tmp_path):
    holes = [(metres, "D40", 0.9) for metres in range(40, 360, 40)]
    return outings.store(tmp_path / "town", outings.drive(outings.through((0, 0), (400, 0)), holes, 1, noise=0))


@pytest.fixture
def office(page, folder):
    return opened(page, folder)


@pytest.fixture
def crew(browser, folder):
    with browser.new_context() as context:
        yield opened(context.new_page(), folder)


def opened(page, folder):
    page.goto((folder / "report.html").as_uri())
    page.select_option("#status", "all")
    return page


def stamps(page):
    return {number: text for number, text in enumerate(page.locator(".card .stamp").all_text_contents(), 1) if text}


def test_a_crews_file_from_before_the_offices_last_review_brings_only_its_repairs(office, crew):
    for number in (1, 2):
        judge(office, number, "confirmed")
    load(crew, save_surely(office))
    for number in (3, 4, 5):
        judge(crew, number, "repaired")
    from_crew = save_surely(crew)
    judge(office, 1, "rejected")
    judge(office, 2, "confirmed")
    save_surely(office)
    assert "Loaded 3" in load(office, from_crew)
    assert stamps(office) == {1: "rejected", 3: "repaired", 4: "repaired", 5: "repaired"}


@both_browsers
def test_two_rounds_of_files_leave_both_browsers_and_the_folder_alike(office, crew, folder, rdd):
    card(office, 1).locator("select").select_option("D20")
    judge(office, 2, "rejected")
    judge(crew, 1, "repaired")
    judge(crew, 3, "confirmed")
    files = [save_surely(office), save_surely(crew)]
    load(crew, files[0])
    load(office, files[1])
    judge(office, 3, "rejected")
    judge(crew, 2, "rejected")
    judge(crew, 4, "repaired")
    files += [save_surely(office), save_surely(crew)]
    load(crew, files[2])
    load(office, files[3])
    for content in (files[3], files[0], files[2], files[1]):
        Path("file.csv").write_bytes(content)
        assert rdd("review town file.csv")[0] == 0
    expected, defects = {1: "repaired", 3: "rejected", 4: "repaired"}, open_analysis(folder).defects
    assert stamps(office) == stamps(crew) == {d.number: d.status for d in defects if d.status != "open"} == expected
    assert {page.inner_text(".card h3") for page in (office, crew)} == {"Alligator crack #1"} and defects[
        0
    ].name == "D20"
    office.reload()
    expect(office.locator("#not-included")).to_be_hidden()


@both_browsers
def test_undo_outlives_a_reload_and_leaves_another_tabs_work(office, folder):
    other = opened(office.context.new_page(), folder)
    office.bring_to_front()
    for number in (1, 2):
        judge(office, number, "confirmed")
    other.bring_to_front()
    expect(card(other, 2).locator(".stamp")).to_have_text("confirmed")
    judge(other, 2, "repaired")
    judge(other, 3, "rejected")
    office.bring_to_front()
    expect(card(office, 3).locator(".stamp")).to_have_text("rejected")
    office.reload()
    for _ in range(2):
        office.click("#undo")
    assert stamps(office) == {2: "repaired", 3: "rejected"}


@pytest.mark.parametrize("enlarged", [False, True])
def test_a_reload_in_the_middle_of_a_review_skips_no_defect(page, town, enlarged):
    page.goto(town.address)
    page.select_option("#status", "not reviewed")
    page.focus(".card .photo")
    press(page, *["Enter"] * enlarged, *["c", "ArrowRight"] * 33, "r")
    page.reload()
    assert listed(page)[0] == 35
    press(page, *["ArrowRight"] * enlarged, "c")
    expect(card(page, 35).locator(".stamp")).to_have_text("confirmed")


def test_a_download_that_the_browser_refuses_leaves_the_work_unsaved(browser, folder):
    with browser.new_context(accept_downloads=False) as context:
        page = opened(context.new_page(), folder)
        judge(page, 1, "rejected")
        page.click("#save-corrections")
        page.reload()
        expect(page.locator("#unsaved")).to_contain_text("1 unsaved correction")


def test_taking_back_what_may_be_in_a_file_is_saved_too(office):
    judge(office, 1, "rejected")
    save(office, "#save-corrections")
    office.click("#undo")
    assert [row[1:3] for row in rows_of(save(office, "#save-corrections"))[1:]] == [["1", "open"]]
