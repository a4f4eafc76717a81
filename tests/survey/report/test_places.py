"""Picking, finding and printing a street, and getting to a picture."""

import pytest

from rdd.survey.report.document import fill_page
from survey import outings, painted
from survey.browsing import both_browsers, card, expect, judge, listed, on_map
from survey.report import town as made_up


def pick(page, name):
    page.locator("#worst tbody tr", has_text=name).first.click()


def on_street(town, name):
    return [each["id"] for each in painted.properties(town.results.defects) if each["street"] == name]


def test_another_streets_stretch_lists_its_own_defects(page, town):
    stretches = painted.properties(town.results.stretches)
    worst = max(stretches, key=lambda stretch: stretch["score_change"])
    page.goto(town.address)
    pick(page, next(name for name in made_up.NAMES if name != worst["street"]))
    page.select_option("#ranking", "worse")
    pick(page, worst["street"])
    assert (
        listed(page)
        == [each["id"] for each in painted.properties(town.results.defects) if each["stretch"] == worst["id"]][:30]
        != []
    )


def test_a_stretch_lists_what_was_not_found_again(page, town):
    page.goto(town.address)
    page.select_option("#status", "repaired")  # no marks in the way
    pick(page, "Mill Lane")
    near_end = """(path) => {
        const { x, y } = path.getPointAtLength(0.95 * path.getTotalLength()).matrixTransform(path.getScreenCTM());
        return [x, y];
    }"""
    page.mouse.click(*page.locator("#map .selection").evaluate(near_end))
    page.select_option("#status", "open")
    page.select_option("#change", "not found again")
    expect(page.locator("#shown")).to_contain_text("2 earlier defects on Mill Lane, 350 to")


def test_road_gets_worse_only_where_both_surveys_saw_it(page, tmp_path):
    street = [outings.road("High Street", (0, 0), (200, 0))]
    before = outings.drive(outings.through((0, 0), (135, 0)), [], 1, noise=0, cracked=lambda metres: 3)
    holes = [(metres, "D40", 0.9) for metres in (25, 30, 35, 146, 149, 152)]
    now = outings.drive(
        outings.through((0, 0), (200, 0)), holes, 2, noise=0, ahead=(4, 4), cracked=lambda m: 3 + 60 * (m > 141)
    )
    (tmp_path / "report.html").write_text(fill_page(outings.results(now, roads=street, earlier=[before])), "utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#since li")).to_contain_text(["new 3", "not compared 3"])
    page.select_option("#ranking", "worse")
    expect(page.locator("#worst tbody small")).to_contain_text(["0 to 50 m"])
    expect(page.locator("#worst tbody tr")).to_have_count(1)


def test_a_street_that_was_not_driven_says_so_on_screen_and_paper(page, town):
    page.goto(town.address)
    page.select_option("#ranking", "undriven")
    pick(page, "Orchard Close")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for heading in ("#shown", "#printed-list h2"):
        expect(page.locator(heading)).to_contain_text("Not driven: Orchard Close")


def test_a_street_is_found_however_it_is_typed_and_a_defect_by_its_number(page, town):
    page.goto(town.address)
    for typed, street in (("d\u2019Italie", 1), ("jean charles", 3), ("avenue foch", 4), ("Foch, av.", 4)):
        page.fill("#search", typed)
        expect(page.locator("#worst tbody button")).to_have_text([made_up.NAMES[street]])
    page.fill("#search", "123")
    judge(page, 123, "rejected")
    page.fill("#search", "#123")
    assert listed(page) == [123] and on_map(page) == 1
    expect(page.locator("#worst-note")).to_be_empty()
    page.fill("#search", "999")
    expect(page.locator("#worst-note")).to_contain_text("No street name or defect number matches")


@both_browsers
def test_a_picked_street_has_the_map_to_itself_and_a_crew_gets_it_on_paper(page, town):
    page.goto(town.address)
    pick(page, "Italie")
    assert on_map(page) == len(on_street(town, made_up.NAMES[1]))
    expect(page.locator("#map-caption")).to_have_text(made_up.NAMES[1])
    page.click("#zoom-all")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    frame, street = (page.locator(part).bounding_box() for part in ("#map", "#map .selection"))
    assert street["x"] + street["width"] / 2 == pytest.approx(frame["x"] + frame["width"] / 2, abs=10)
    assert 0.6 * frame["height"] < street["height"] < frame["height"]
    assert page.text_content("h1") == f"Road condition survey: {made_up.NAMES[1]}"
    assert page.locator("#printed-list td:first-child").all_text_contents() == list(
        map(str, on_street(town, made_up.NAMES[1]))
    )


@both_browsers
@pytest.mark.parametrize("width", [390, 1440])
def test_at_the_last_card_the_next_page_and_save_are_at_hand(page, town, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(town.address)
    judge(page, 30, "confirmed")
    page.locator(".card").last.evaluate("(card) => card.scrollIntoView({ block: 'center' })")
    following = page.locator(".pages.below button").last
    for button in (following, page.locator("#save-corrections")):
        assert 0 <= button.bounding_box()["y"] < 770
    following.click()
    assert 0 < card(page, 31).bounding_box()["y"] < 400


@both_browsers
def test_an_enlarged_picture_fills_the_window_at_full_strength_and_back_closes_it(page, town):
    page.goto(town.address)
    judge(page, 2, "rejected")
    card(page, 2).locator(".photo").click()
    picture = page.locator("#detail .viewer img")
    assert page.locator("#detail .viewer").bounding_box()["height"] == 900
    assert picture.bounding_box()["width"] == pytest.approx(1280 - 320, abs=1)
    opacities = "function all(part) { return part ? getComputedStyle(part).opacity * all(part.parentElement) : 1; }"
    assert picture.evaluate(opacities) == 1
    page.evaluate("history.back()")
    expect(page.locator("#detail")).to_be_hidden()
    expect(card(page, 2).locator(".photo")).to_be_focused()
