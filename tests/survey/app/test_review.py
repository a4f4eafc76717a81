"""Reviewing in the app, which writes straight into the store."""

import json
import shutil
import threading
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from rdd.survey.analysis.rating import Condition
from rdd.survey.app import reviewing
from rdd.survey.app.live import LiveSurvey
from rdd.survey.exports.results import compile_results
from rdd.survey.publish import open_analysis
from rdd.survey.records import Field
from rdd.survey.report.data import page_data
from survey import outings
from survey.app import visiting
from survey.app.visiting import until, visit
from survey.browsing import both_browsers, card, expect, judge, listed, load, press, rows_of, save, total


def statuses(folder):
    return {each.number: each.status for each in open_analysis(folder).defects if each.status != "open"}


@pytest.fixture
def lively(example, tmp_path):
    return shutil.copytree(example, tmp_path / "surveys/example")


def test_rejecting_a_defect_that_is_still_there_changes_the_page_as_it_changes_the_files(page, app, town, rdd):
    shutil.copytree(town, "copy")
    Path("fix.csv").write_text(
        f"survey,id,status,class\n{outings.survey_id(town)},1,rejected,\n{outings.survey_id(town)},7,,D40\n"
    )
    rdd("review copy fix.csv")
    visit(page, app.address, "surveys/town/")
    expect(card(page, 1).locator(".facts")).to_contain_text("still there")
    judge(page, 1, "rejected")
    card(page, 7).locator("select").select_option("D40")
    expect(card(page, 7).locator("h3")).to_have_text("Pothole #7")
    (street,) = (row for row in outings.rows("copy/streets.csv") if row["street"] == "High Street")
    cells = page.locator("#worst tbody tr", has_text="High Street").locator("td").all_text_contents()
    assert [float(cells[index]) for index in (0, 2, 3)] == [
        float(street[name]) for name in ("rank", "score", "score_change")
    ]
    page.click("#export")
    assert save(page, "text=Stretches (CSV)") == Path("copy/stretches.csv").read_bytes()
    until(lambda: (town / "streets.csv").read_bytes() == Path("copy/streets.csv").read_bytes())


def test_the_rows_that_a_page_is_sent_are_those_of_a_whole_analysis(lively):
    live = LiveSurvey(lively)
    opened = live.page()
    data, version = json.loads(opened["data"]), opened["changes"]["version"]
    for number in range(1, len(data["defects"]["id"]), 7):
        field, value = [(Field.STATUS, "rejected"), (Field.CLASS, "D40"), (Field.STATUS, "repaired")][number % 3]
        events = reviewing.correct(live, data["editions"][-1], number, field, value)
    reviewing.undo(live, set(events))
    reviewing.rate(live, data["stretches"]["id"][3], Condition.HEAVY)
    rows, whole = (
        json.loads(json.dumps(each))
        for each in (live.changes(version)["rows"], page_data(compile_results(open_analysis(lively))))
    )
    live.close()
    for table, key in (("defects", "id"), ("stretches", "id"), ("streets", "street_id")):
        for name in rows[table].keys() - {"rank"}:
            sent = dict(zip(data[table][key], data[table][name], strict=True)) | dict(
                zip(rows[table][key], rows[table][name], strict=True)
            )
            assert sent == dict(zip(whole[table][key], whole[table][name], strict=True)), (table, name)
    assert rows["stretchRanks"] == whole["stretches"]["rank"] and rows["network"] == whole["network"] != data["network"]


@both_browsers
def test_undo_outlives_a_reload_and_takes_back_only_this_tabs_step(page, app, town):
    other = page.context.new_page()
    for tab in (other, page):
        visit(tab, app.address, "surveys/town/")
    for number in (1, 2):
        judge(page, number, "confirmed")
    other.bring_to_front()
    expect(total(other, "Confirmed")).to_have_text("2")
    judge(other, 2, "repaired")
    judge(other, 3, "rejected")
    expect(total(other, "Rejected")).to_have_text("1")
    page.bring_to_front()
    page.reload()
    page.click("#undo")
    expect(page.locator("#load-result")).to_contain_text("someone has changed the same thing since")
    page.click("#undo")
    expect(page.locator("#undo")).to_have_attribute("aria-disabled", "true")
    assert statuses(town) == {2: "repaired", 3: "rejected"}


def test_a_crews_older_file_adds_its_repairs_and_reverses_nothing(page, app, town):
    rows = outings.rows(town / "defects.csv")
    visit(page, app.address, "surveys/town/")
    judge(page, 1, "rejected")
    judge(page, 2, "confirmed")
    card(page, 3).locator("select").select_option("D20")
    expect(card(page, 3).locator("h3")).to_contain_text("Alligator")
    page.click("#export")
    untouched = save(page, "text=Defects (CSV)")
    press(page, "Escape")
    assert "Loaded 0" in load(page, untouched)
    outings.write_rows(town / "crew.csv", [row | {"status": "repaired"} if row["id"] in "345" else row for row in rows])
    assert "Loaded 3" in load(page, (town / "crew.csv").read_bytes())
    assert statuses(town) == {1: "rejected", 2: "confirmed"} | dict.fromkeys((3, 4, 5), "repaired")
    assert open_analysis(town).defects[2].name == "D20"
    page.click("#undo")
    expect(total(page, "Repaired")).to_have_count(0)
    assert statuses(town) == {1: "rejected", 2: "confirmed"}
    assert "line 2" in load(page, b"survey,id,status,class\nother,1,rejected,\n")


def test_a_command_that_corrects_or_adds_meanwhile_shows_in_the_page(page, app, town, rdd, tmp_path):
    visit(page, app.address, "surveys/town/")
    Path("fix.csv").write_text(f"survey,id,status,class\n{outings.survey_id(town)},1,repaired,\n")
    rdd("review surveys/town fix.csv")
    expect(total(page, "Repaired")).to_have_text("1")
    outings.store(
        tmp_path / "day2", outings.drive(outings.through((400, 0), (400, 300)), [(250, "D00", 0.9)], 3, noise=0)
    )
    rdd("survey day2 --out surveys/town")
    expect(card(page, 10)).to_be_visible()


@pytest.mark.slow
def test_a_server_that_is_killed_during_a_review_loses_nothing_that_the_page_showed(page, town):
    with visiting.process("app", town.parent, "--no-browser") as server:
        visit(page, server.address, "surveys/town/")
        judge(page, 1, "rejected")
        expect(card(page, 1).locator(".stamp")).to_have_text("rejected")
    judge(page, 2, "rejected")
    expect(page.locator("#load-result")).to_contain_text("The app is not running")
    expect(card(page, 2).locator(".stamp")).to_be_empty()
    with visiting.process("app", town.parent, "--no-browser") as server:
        visit(page, server.address, "surveys/town/")
        expect(total(page, "Rejected")).to_have_text("1")
        until(lambda: outings.rows(town / "defects.csv")[0]["id"] == "2")


def test_a_large_survey_is_shown_and_corrected_before_its_analysis_is_done(page, app, town, monkeypatch):
    may_analyse = threading.Event()
    monkeypatch.setattr("rdd.survey.app.live.LARGE_REPORT_BYTES", 0)
    monkeypatch.setattr("rdd.survey.app.live.open_analysis", lambda out: may_analyse.wait(60) and open_analysis(out))
    visit(page, app.address, "surveys/town/")
    before = total(page, "Network score").inner_text()
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 90)
    judge(page, 1, "rejected")
    expect(card(page, 1).locator(".stamp")).to_have_text("rejected")
    assert statuses(town) == {1: "rejected"} and total(page, "Network score").inner_text() == before
    may_analyse.set()
    expect(total(page, "Network score")).to_contain_text(f"{open_analysis(town).summary.score:.1f}")
    expect(total(page, "Network score")).not_to_have_text(before)


def test_only_the_stores_own_report_stands_in_and_an_analysis_agrees_with_it(town, monkeypatch):
    monkeypatch.setattr("rdd.survey.app.live.LARGE_REPORT_BYTES", 0)
    first = (live := LiveSurvey(town)).page()["changes"]
    live.catch_up()
    assert first["note"] and live.changes(first["version"]) == first | {"note": ""}
    (town / "report.html").write_bytes((town / "report.html").read_bytes().replace(b"High Street", b"Edited"))
    assert "Edited" not in LiveSurvey(town).page()["data"]


@pytest.mark.parametrize(("archive", "name"), [("format_1", "finished"), ("format_2", "town")])
def test_a_survey_of_an_earlier_release_is_shown_untouched_and_can_be_reviewed(page, app, tmp_path, archive, name):
    with ZipFile(Path(__file__).parents[1] / f"formats/{archive}.zip") as stored:
        stored.extractall(tmp_path / "surveys")
    folder = tmp_path / "surveys" / name
    visit(page, app.address)
    page.click(f"#surveys strong:text-is('{name}')")
    expect(page.locator(".card img").first).not_to_have_js_property("naturalWidth", 0)
    before, number = statuses(folder), listed(page)[-1]
    assert not (folder / "survey.gpkg").exists()
    judge(page, number, "repaired")
    expect(total(page, "Repaired")).to_have_text(str(list(before.values()).count("repaired") + 1))
    assert statuses(folder) == before | {number: "repaired"}


def test_the_crews_workbook_comes_back_filled_in(client, town):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.load_workbook(BytesIO(client.request("/surveys/town/api/worklist.xlsx", {"top": 1}).content))
    headings, cells = list(book.worksheets[0].rows)[:2]
    row = {str(heading.value).lower(): cell for heading, cell in zip(headings, cells, strict=True)}
    row["status"].value = "repaired"
    book.save(filled := BytesIO())
    assert client.ask("/surveys/town/api/loaded?version=&filename=crew.xlsx", filled.getvalue())["count"] >= 1
    assert statuses(town)[row["id"].value] == "repaired"


def test_what_the_browser_held_for_a_served_report_goes_into_the_store(page, app, town):
    held = {"2": {"now": "rejected/", "saved": None, "base": "/"}}
    page.add_init_script(f"localStorage['rdd-review-{outings.survey_id(town)}'] = {json.dumps(json.dumps(held))}")
    visit(page, app.address, "surveys/town/")
    expect(total(page, "Rejected")).to_have_text("1")
    assert statuses(town) == {2: "rejected"}


def test_a_defect_is_shown_in_its_whole_frame_beside_last_years_picture(page, app, lively):
    visit(page, app.address, "surveys/example/")
    page.select_option("#change", "still there")
    page.click(".card .photo")
    expect(page.locator("#thumbnails button")).to_have_text(
        ["Whole frame", "Now: 15 April 2025", "Earlier: 9 April 2024"]
    )
    picture, seen = page.locator("#detail .viewer img"), open_analysis(lively).defects[0]
    expect(picture).to_have_attribute("src", seen.best.observation.frame)
    frame, box = picture.bounding_box(), page.locator("#detail .box").bounding_box()
    middle = (box["x"] + box["width"] / 2 - frame["x"]) / frame["width"]
    assert middle == pytest.approx(sum(seen.best.observation.box[::2]) / 2, abs=0.01)
    press(page, "+")
    assert picture.bounding_box()["width"] == pytest.approx(2 * frame["width"], abs=2)
    page.click("text=Earlier: 9 April")
    expect(picture).to_have_attribute("src", seen.earlier.best.observation.frame)


def test_along_a_street_a_stretch_is_rated_and_a_missed_defect_is_added(page, app, lively):
    count = len(open_analysis(lively).defects)
    visit(page, app.address, "surveys/example/")
    page.click("#worst tr:has-text('Mill Lane')")
    page.click("#walk-open")
    press(page, *["ArrowRight"] * 9)
    expect(page.locator("#walk-count")).to_contain_text("10 of")
    expect(page.locator("#walk .viewer img")).to_have_count(2)
    page.uncheck("#show-cracked")
    expect(page.locator("#walk .viewer img")).to_have_count(1)
    page.select_option("#rating", "clean")
    expect(page.locator("#walk dl")).to_contain_text("clean · by hand")
    rated = [each for each in open_analysis(lively).stretches if each.basis == "by hand"]
    assert [(each.way.road.street, each.condition) for each in rated] == [("Mill Lane", "clean")]
    page.click("#walk .undo")
    expect(page.locator("#walk dl")).to_contain_text("heavy")

    page.select_option("#added-class", "D40")
    page.click("#add-defect")
    frame = page.locator("#walk .viewer img").bounding_box()
    for (across, down), then in (((0.6, 0.9), page.mouse.down), ((0.4, 0.7), page.mouse.up)):
        page.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])
        then()
    expect(page.locator("#walk .told")).to_have_text(f"Added as defect #{count + 1}.")
    added = open_analysis(lively).defects[-1]
    assert (added.name, added.road.street) == ("D40", "Mill Lane")
    assert list(added.best.observation.box) == pytest.approx([0.4, 0.7, 0.6, 0.9], abs=0.01)
    press(page, "u")
    until(lambda: statuses(lively) == {count + 1: "rejected"})


def test_each_download_has_the_corrections(client, town, tmp_path):
    client.correct("town", 1, "rejected")
    ids = [row[0] for row in rows_of(client.request("/surveys/town/api/exports/defects.csv").content)[1:]]
    assert ids == list("23456789")
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/survey.gpkg").write_bytes(client.request("/surveys/town/api/exports/survey.gpkg").content)
    assert statuses(tmp_path / "copy") == {1: "rejected"}
    assert client.request("/surveys/town/api/exports/report.html").content.count(b'.jpg":"data:') >= 8
    stops = client.request("/surveys/town/api/worklist.csv", {"top": 2})
    assert len(rows_of(stops.content)) == 3
    assert "choose a file of rates" in client.mistake("/surveys/town/api/worklist.csv", {"budget": "100"})
