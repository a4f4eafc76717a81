"""Reading the report: the map, the ranking, the filters, paper and small screens."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from rdd.detections import Detections
from survey import painted, simulation
from survey.browsing import both_browsers, card, expect, judge, on_map, pinch, press, require_accessible, total
from survey.report import town as made_up


def test_a_survey_shows_offline_and_a_click_on_the_map_lists_a_stretch(page, requests, drive):
    page.goto((drive.out / "report.html").as_uri())
    expect(page.locator(".card")).to_have_count(9)
    expect(page.locator(".card img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#footage")).to_contain_text("the camera's clock, taken as UTC")
    worn, clean = (
        page.locator(f"#map path[stroke='{colour}']").first.bounding_box() for colour in ("#ee7d23", "#3b8fc2")
    )
    assert worn["x"] < clean["x"] and worn["y"] > clean["y"]  # the drive went north-east
    page.mouse.click(clean["x"] + clean["width"] / 2, clean["y"] + clean["height"] / 2)
    expect(page.locator("#shown")).to_have_text("0 open defects on stretch 3")
    page.locator("#worst tbody tr").first.click()
    expect(page.locator(".card")).to_have_count(4)
    page.click("#clear-filters")
    page.get_by_label("longitudinal crack").uncheck()
    page.fill("#least", "0.89")
    sure = [d for d in painted.properties(drive.results.defects) if d["class"] == "D40" and d["score"] >= 0.89]
    assert 0 < len(sure) < 5
    expect(page.locator(".card")).to_have_count(len(sure))
    assert not requests


@both_browsers
def test_a_gap_in_the_gps_has_a_time_and_a_place(page, drive):
    page.goto((drive.out / "report.html").as_uri())
    gap = page.locator("#gaps tbody tr")
    expect(gap).to_contain_text(re.compile(r":00:30.*6\.0 s.*0:(29|30)\.\d in drive\.mp4"))
    ends = np.reshape(re.findall(r"-?\d+\.\d{5}", gap.inner_text()), (2, 2)).astype(float)
    for end, metres in zip(ends, simulation.distances(drive.gap, drive.speeds), strict=True):
        assert simulation.metres_between(end[::-1], simulation.position(metres)) < 5
    gap.locator("button").click()
    expect(page.locator(".leaflet-popup")).to_contain_text("No GPS for 6.0 s")


@both_browsers
def test_the_map_follows_a_filter_at_the_opening_zoom(page, town):
    page.goto(town.address)
    assert on_map(page) == 284
    page.get_by_label("D40 pothole").uncheck()
    assert on_map(page) == 213
    page.select_option("#size", "large")
    assert on_map(page) == sum(
        d["class"] != "D40" and d["size"] == "large" for d in painted.properties(town.results.defects)
    )


@both_browsers
def test_controls_and_list_agree_after_going_back(page, town, tmp_path):
    page.goto(town.address)
    page.get_by_label("D00 longitudinal").uncheck()
    page.click("text=Times and sources >> nth=0")
    page.get_by_label("D10 transverse").uncheck()
    (tmp_path / "other.html").write_text("Elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    for address in (f"{town.address}#footage", town.address):
        page.evaluate("setTimeout(() => history.back())")  # or the page may be gone before the call returns
        page.wait_for_function("address => location.href === address", arg=address)
        # Firefox's driver finds no element in a page that was kept in memory.
        shown = "['#shown', '.card h3'].map((part) => document.querySelector(part).textContent)"
        page.wait_for_function("document.querySelectorAll('#class-filters :checked').length === 2")
        assert page.evaluate(shown) == ["142 open defects · alligator crack, pothole", "Alligator crack #3"]


@both_browsers
def test_defects_on_one_spot_are_offered_as_a_choice(page, tmp_path):
    results = made_up.make_results()
    page.goto(made_up.write_report(tmp_path, replace(results, defects=results.defects[:3])).address)
    page.click(".mark")
    expect(page.locator(".choice button")).to_have_text(
        ["Longitudinal crack #1", "Transverse crack #2", "Alligator crack #3"]
    )
    page.click(".choice button >> nth=1")
    expect(page.locator("#detail h2")).to_have_text("Transverse crack #2")


@both_browsers
def test_tab_leaves_the_ranking_and_the_arrows_move_within_it(page, town):
    page.goto(town.address)
    page.select_option("#ranking", "stretches")
    page.focus("#search")
    press(page, "Tab", "ArrowDown", "Enter")
    expect(page.locator("#worst tbody tr").nth(1).locator("button")).to_be_focused()
    expect(page.locator("#worst tbody tr").nth(1)).to_have_class("selected")
    press(page, "Tab")
    expect(page.locator("#class-filters input").first).to_be_focused()


def test_streets_are_ranked_found_by_name_and_compared(page, town):
    page.goto(town.address)
    places, defects = page.locator("#worst tbody button"), painted.properties(town.results.defects)
    scores = {each["street"]: each["score"] for each in painted.properties(town.results.streets)[:5]}
    expect(places).to_have_text(sorted(scores, key=scores.get, reverse=True))
    expect(page.locator("#worst .score").first).to_have_text(f"{max(scores.values()):.1f}")
    expect(total(page, "Network score")).to_contain_text(f"{town.results.summary.score:.1f}")
    expect(total(page, "roads shown")).to_have_text("83% driven")
    page.fill("#search", "MARECHAL ")
    expect(places).to_have_text([made_up.NAMES[4]])
    assert on_map(page) == sum(d["street"] == made_up.NAMES[4] for d in defects)
    page.click("#clear-filters")
    page.select_option("#ranking", "undriven")
    expect(places).to_have_text(["Orchard Close"])
    page.select_option("#ranking", "worse")
    expect(places).to_have_count(
        sum(stretch["trend"] == "worse" for stretch in painted.properties(town.results.stretches))
    )
    page.select_option("#change", "not found again")
    expect(page.locator("#shown")).to_have_text("2 earlier defects · not found again")
    expect(page.locator(".card .verdicts").first).to_be_hidden()


@both_browsers
def test_printing_lists_every_defect_with_its_position_but_no_rejected_one(page, town):
    page.goto(town.address)
    judge(page, 2, "rejected")
    page.select_option("#status", "all")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    kept = [d for d in painted.properties(town.results.defects) if d["id"] != 2]
    assert page.locator("#printed-list td:first-child").all_text_contents() == [str(d["id"]) for d in kept]
    positions = [f"{d['camera_latitude']:.5f}, {d['camera_longitude']:.5f}" for d in kept]
    printed = page.locator("#printed-list td.position").all_text_contents()
    numbers = [np.array([text.split(", ") for text in each], float) for each in (printed, positions)]
    assert all(re.fullmatch(r"48\.\d{5}, 11\.\d{5}", text) for text in printed)
    assert numbers[0] == pytest.approx(numbers[1], abs=1.1e-5)  # the languages round a half differently


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler's pdftotext is not on PATH")
def test_paper_has_a_summary_page_and_then_the_filtered_list(page, town):
    page.goto(town.address)
    page.select_option("#change", "new")
    judge(page, 1, "rejected")
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=page.pdf(format="A4"), capture_output=True).stdout
    summary, rest = text.decode().split("\f", 1)
    summary, new = (
        " ".join(summary.split()),
        sum(d["change"] == "new" for d in painted.properties(town.results.defects)[1:]),
    )
    assert summary.startswith("Road condition survey") and "drive.mp4" not in summary.partition("Worst streets")[0]
    needed = ("14 March 2025", "2 April 2024", "+ means worse", "Mill Lane", "condition index", "do not yet include")
    assert [words for words in needed if words not in summary] == []
    assert f"{new} open defects" in rest and len(re.findall(r"48\.\d{5}, 11\.\d{5}", rest)) == new == on_map(page) > 10


@both_browsers
def test_a_phone_shows_score_and_potholes_and_zooms_by_pinching(page, town):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(town.address)
    for heading in ("Score", "Potholes"):
        box = page.locator("#worst th", has_text=heading).bounding_box()
        assert box["width"] > 30 and box["x"] + box["width"] < 378
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    link = card(page, 4).locator(".position a")
    assert link.get_attribute("href").endswith("query=" + link.inner_text().replace(", ", "%2C"))
    before = page.inner_text(".leaflet-control-scale")
    pinch(page, 195, page.locator("#map").bounding_box()["y"] + 150)
    expect(page.locator(".leaflet-control-scale")).not_to_have_text(before)


def show_tiles(page, address):
    page.click("#base-map")
    page.fill("#tiles input", address)
    page.click("#show-tiles")


@both_browsers
def test_a_tile_server_is_chosen_before_any_is_asked_and_a_refusal_is_said(page, requests, town, tiles):
    page.goto(town.address)
    page.click("#base-map")
    page.click("#show-tiles")
    expect(page.locator("#tiles .warning")).to_contain_text("--serve")
    page.fill("#tiles input", f"{tiles.address}/yes/{{z}}/{{x}}/{{y}}?key={{key}}")
    page.click("#show-tiles")
    expect(page.locator("#tiles .warning")).to_contain_text("key filled in")
    press(page, "Escape")
    assert not requests
    for answer in ("no", "yes", "blocked"):
        show_tiles(page, f"{tiles.address}/{answer}/{{z}}/{{x}}/{{y}}.png")
        if answer == "yes":
            expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.locator("#tile-problem")).to_have_text("" if answer == "yes" else re.compile("refused"))
    assert all(address.startswith(tiles.address) for address in requests)
    zoom, x, y = map(int, requests[0].removesuffix(".png").split("/")[-3:])
    latitude = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * (y + 0.5) / 2**zoom))))
    assert simulation.metres_between((360 * (x + 0.5) / 2**zoom - 180, latitude), made_up.place(2, 200)) < 1000


def test_axe_finds_nothing(page, town):
    page.goto(town.address)
    page.select_option("#change", "new")
    page.select_option("#size", "small")
    for index, status in enumerate(("confirmed", "rejected", "repaired")):
        page.locator(f".card [value={status}]").nth(index).click()
    for opener in ("#zoom-all", "#base-map", ".card .photo >> nth=1"):
        page.click(opener)
        require_accessible(page)
        press(page, "Escape")


def test_names_stay_text_and_footage_without_gps_has_a_list(page, tmp_path):
    name, class_name = "<img src=x onerror=alert(1)> {{7*7}}.jpg", "</script><b>hole</b>"
    found = Detections(np.array([[4.0, 4, 20, 20]]), np.array([0]), np.array([0.5]), ())
    finder = painted.detector(lambda _: found, (class_name,))
    painted.survey([painted.save_photo(tmp_path / name)], tmp_path / "out", using=finder)
    page.goto((tmp_path / "out/report.html").as_uri())
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".card h3")).to_have_text(f"{class_name} #1")
    expect(page.locator(".card .source")).to_contain_text(name)
    expect(page.locator("#footage")).to_contain_text(name)
    expect(page.locator("b, img[src=x]")).to_have_count(0)
    expect(page.locator("#map")).to_be_hidden()


def test_a_street_name_stays_text_on_the_map_and_a_survey_may_have_no_defects(page, tmp_path, monkeypatch):
    monkeypatch.setattr(made_up, "NAMES", ("<b>High</b> Street", *made_up.NAMES[1:]))
    page.goto(made_up.write_report(tmp_path, replace(made_up.make_results(), defects=[], changes=[])).address)
    expect(page.locator("#map")).to_contain_text("<b>High</b> Street")
    expect(page.locator("b")).to_have_count(0)
    expect(page.locator("#shown")).to_have_text("No defects were detected")


def test_thousands_of_defects_are_shown_a_page_at_a_time(page, tmp_path):
    page.goto(made_up.write_report(tmp_path, made_up.make_results(3000)).address)
    page.click("#next-page")
    expect(page.locator(".card h3").first).to_contain_text("#31")
    assert on_map(page) == 3000 and page.locator("*").count() < 2000
