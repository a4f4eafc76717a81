"""Reviewing in the report, and how that work is kept and passed on."""

from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest

from rdd.classes import RDD_CLASSES
from survey import outings, painted
from survey.browsing import (
    both_browsers,
    card,
    expect,
    judge,
    load,
    on_map,
    press,
    rows_of,
    save,
    save_surely,
    with_status,
)

HEADER = ["survey", "id", "status", "class", "corrected_at"]


def stamps(page, count):
    return page.locator(".card .stamp").all_text_contents()[:count]


@both_browsers
def test_two_tabs_keep_each_others_work(page, town):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(town.address)
    judge(other, 1, "rejected")
    page.bring_to_front()
    expect(card(page, 1).locator(".stamp")).to_have_text("rejected")
    judge(page, 2, "rejected")
    page.reload()
    assert stamps(page, 1) == [""] and page.inner_text(".card h3").endswith("#3")
    expect(other.locator("#shown")).to_have_text("282 open defects")


@both_browsers
def test_corrections_travel_in_a_file_and_unsaved_work_is_said(page, town):
    page.goto(town.address)
    judge(page, 1, "rejected")
    judge(page, 2, "confirmed")
    card(page, 2).locator("select").select_option("D40")
    judge(page, 3, "repaired")
    expect(page.locator("#unsaved")).to_contain_text("3 unsaved corrections, only in this browser")
    saved = save_surely(page)
    rows = [["town", "1", "rejected", ""], ["town", "2", "confirmed", ""], ["town", "2", "", "D40"]]
    assert saved.startswith(b"\xef\xbb\xbf") and rows_of(saved)[0] == HEADER
    assert [row[:4] for row in rows_of(saved)[1:]] == [*rows, ["town", "3", "repaired", ""]]
    expect(page.locator("#unsaved")).to_contain_text("No unsaved")
    page.click("#undo")
    expect(page.locator("#unsaved")).to_contain_text("1 unsaved correction,")
    assert rows_of(save(page, "#save-corrections"))[4][:4] == ["town", "3", "open", ""]

    page.evaluate("localStorage.clear()")
    page.reload()
    assert "Loaded 3" in load(page, saved)
    expect(page.locator(".card h3").first).to_have_text("Pothole #2")
    expect(page.locator("#shown")).to_have_text("282 open defects")


@both_browsers
def test_a_key_acts_once_and_the_focus_stays(page, town):
    page.goto(town.address)
    page.focus(".card .photo")
    for _ in range(4):
        page.keyboard.down("r")
    page.keyboard.up("r")
    press(page, "ArrowRight", "R", "ArrowRight", "c", "4", "ArrowRight", "f")
    assert stamps(page, 5) == ["rejected", "rejected", "confirmed", "repaired", ""]
    expect(page.locator(".card .photo").nth(3)).to_be_focused()
    expect(page.locator(".card h3").nth(2)).to_have_text("Pothole #3")
    press(page, "u", "Control+z")
    expect(page.locator(".card h3").nth(2)).to_have_text("Alligator crack #3")
    expect(page.locator(".card .photo").nth(2)).to_be_focused()

    press(page, "End", "Enter", "ArrowRight", "R")
    expect(page.locator("#detail .stamp")).to_have_text("rejected")
    press(page, "Escape")
    expect(card(page, 31).locator(".photo")).to_be_focused()
    press(page, *["Tab"] * 6)
    expect(page.locator(".pages.below button").first).to_be_focused()


@both_browsers
def test_rejected_defects_have_a_filter_and_all_counts_agree(page, town):
    page.goto(town.address)
    for number in (1, 4):
        judge(page, number, "rejected")

    def counts(selector):
        return sum(map(int, page.locator(selector).all_text_contents()))

    expect(page.locator("#shown")).to_have_text("282 open defects")
    assert on_map(page) == counts("#class-filters small") == 282
    page.select_option("#status", "rejected")
    expect(page.locator(".card h3")).to_have_text(["Longitudinal crack #1", "Pothole #4"])
    assert on_map(page) == counts("#class-filters small") == 2


def test_the_figures_stay_as_they_were_written_and_the_page_says_so(page, town):
    page.goto(town.address)
    figures = page.locator("#totals, #summary, #worst table").all_inner_texts()
    expect(page.locator("#not-included")).to_be_hidden()
    judge(page, 4, "rejected")
    card(page, 3).locator("select").select_option("D40")
    save_surely(page)
    for _ in range(2):
        expect(page.locator("#not-included")).to_contain_text("do not yet include the corrections to 2 defects")
        assert page.locator("#totals, #summary, #worst table").all_inner_texts() == figures
        page.reload()


def test_a_file_loads_as_spreadsheets_save_it_and_a_bad_one_changes_nothing(page, town):
    page.goto(town.address)
    for rows, cause in {
        "other,2,rejected,": 'survey "other"',
        "town,999,rejected,": 'no defect "999"',
        "town,2,wrong,": 'status "wrong"',
        "town,2,,D99": 'class "D99"',
        "town,1,confirmed,": "two rows that differ",
    }.items():
        assert cause in load(page, f"survey,id,status,class\ntown,1,rejected,\n{rows}\n".encode())
    assert "headings" in load(page, b"id,class\n1,D00\n")
    expect(page.locator("#shown")).to_have_text("284 open defects")

    judge(page, 3, "confirmed")
    text = "Checked in May;;;;\r\n;;;;\r\nNote;ID ;Survey;Status;Class\r\n"
    text += '"a; b";1;town; Rejected;\r\n;2.0;town;;d40\r\n;3;town;rejected;\r\n;;;;\r\n'
    assert "such as #3, where later work was kept" in load(page, text.encode("cp1252"))
    expect(page.locator(".card h3").first).to_have_text("Pothole #2")
    assert stamps(page, 2) == ["", "confirmed"]


def test_the_page_and_the_folder_take_turns_and_the_later_word_stands(page, rdd, tmp_path):
    way, holes = outings.through((0, 0), (300, 0)), [(metres, "D40", 0.9) for metres in (50, 100, 150, 200)]
    out = outings.store(tmp_path / "town", outings.drive(way, holes, 1, noise=0))
    page.goto((out / "report.html").as_uri())
    page.select_option("#status", "all")
    for number in (1, 2):
        judge(page, number, "rejected")
    Path("page.csv").write_bytes(save(page, "#save-corrections"))
    Path("crew.csv").write_text(f"survey,id,status,class\n{outings.survey_id(out)},2,repaired,\n")
    rdd("review town crew.csv")
    assert "says rejected for defect 2, but a later decision says repaired" in rdd("review town page.csv")[1]
    judge(page, 3, "confirmed")
    judge(page, 4, "rejected")

    # Unsaved work outlives a new day, but a rejection does not reach that day's sighting.
    outings.store(tmp_path / "day2", outings.drive(way, holes[3:], 2, noise=0))
    rdd("survey day2 --out town")
    page.reload()
    page.select_option("#status", "all")
    assert stamps(page, 4) == ["rejected", "repaired", "confirmed", ""]
    judge(page, 1, "rejected")
    Path("page.csv").write_bytes(save(page, "#save-corrections"))
    assert "Still open: defect 4" in rdd("review town page.csv")[1]
    assert [(d["id"], d["status"]) for d in outings.read(out / "defects.geojson")] == [
        (1, None),
        (3, "confirmed"),
        (4, None),
    ]


def test_a_step_that_was_undone_before_it_was_saved_leaves_no_event(page, town):
    page.goto(town.address)
    for number in (1, 2):
        judge(page, number, "rejected")
    page.click("#undo")
    assert [row[1] for row in rows_of(save(page, "#save-corrections"))[1:]] == ["1"]


def test_a_loaded_list_of_defects_changes_only_the_rows_that_were_edited(page, drive):
    page.goto((drive.out / "report.html").as_uri())
    judge(page, 1, "rejected")
    save_surely(page)
    assert "Loaded 0" in load(page, (drive.out / "defects.csv").read_bytes())
    header, first, second, *others = (drive.out / "defects.csv").read_bytes().splitlines()
    edited = second.replace(b",,D", b",repaired,D")
    assert "Loaded 1" in load(page, b"\n".join([header, first, edited, *others]))
    assert (with_status(page, "rejected"), with_status(page, "repaired")) == ([1], [2])


def test_unsaved_work_in_a_report_of_format_2_outlives_its_rewriting(page, rdd, tmp_path):
    with ZipFile(Path(__file__).parents[1] / "formats/format_2.zip") as archive:
        archive.extractall(tmp_path)
    page.goto((tmp_path / "town/report.html").as_uri())
    judge(page, 3, "repaired")
    card(page, 6).locator("select").select_option("D00")
    rdd("survey town --out town")
    page.reload()
    expect(page.locator("#unsaved")).to_contain_text("2 unsaved")
    Path("page.csv").write_bytes(save(page, "#save-corrections"))
    printed = rdd("review town page.csv")[1]
    assert "Changed to repaired: defect 3" in printed and "Changed to class D00: defect 6" in printed


def test_without_storage_the_review_goes_on_and_the_page_says_so(page, town):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('off'); } })")
    page.goto(town.address)
    for number in (1, 2):
        judge(page, number, "rejected")
    expect(page.locator("#unsaved")).to_contain_text("2 unsaved corrections, lost when this page closes")
    assert len(rows_of(save(page, "#save-corrections"))) == 3


@both_browsers
def test_rejections_in_a_report_of_version_0_1_0_outlive_its_rewriting(page, tmp_path):
    with ZipFile(Path(__file__).parents[1] / "formats/format_1.zip") as archive:
        archive.extractall(tmp_path)
    page.goto((tmp_path / "finished/report.html").as_uri())
    for index in (1, 4):
        page.locator(".card .reject").nth(index).click()
    options = {"score_thr": None, "img_size": None, "tta": False, "large": None}
    finder = replace(painted.detector(pytest.fail, RDD_CLASSES), bundled_options=options)
    painted.survey([tmp_path / "card"], tmp_path / "finished", tmp_path / "track.gpx", finder, 1.5)
    page.reload()
    expect(page.locator("#unsaved")).to_contain_text("2 unsaved")
    page.select_option("#status", "all")
    assert [index for index, stamp in enumerate(stamps(page, 9)) if stamp] == [1, 4]
    judge(page, 2, "rejected")
    page.reload()
    assert with_status(page, "rejected") == [5]
