import csv
import json
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from rdd.detections import Detections
from rdd.survey.footage.reading import read_footage
from rdd.survey.report.render import render_report
from rdd.survey.settings import SurveySettings
from survey import painted, simulation

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=30_000)  # for a busy machine
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
HEAVY, CLEAN, TILE = (0xB0, 0x20, 0x2A), (0x3B, 0x8F, 0xC2), (1, 200, 3)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def requests():
    return []


@pytest.fixture
def page(browser, requests):
    """Every request beyond the disk is noted, and answered with a plain tile."""
    tile, errors = BytesIO(), []
    Image.new("RGB", (256, 256), TILE).save(tile, "PNG")

    def answer(route):
        requests.append(route.request.url)
        route.fulfill(body=tile.getvalue(), content_type="image/png")

    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.route(lambda address: not address.startswith("file:"), answer)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


def pixels_of(page, colour):
    """Where the map has a colour, as x and y."""
    picture = Image.open(BytesIO(page.locator("canvas").screenshot())).convert("RGB")
    return np.argwhere((np.asarray(picture)[:-60] == colour).all(axis=2))[:, ::-1]


def save(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_text(encoding="utf-8-sig")


def test_the_page_shows_map_ranking_and_pictures_offline_and_filters_them(page, requests, drive):
    page.goto((drive.out / "report.html").as_uri())
    expect(page.locator(".card")).to_have_count(9)
    expect(page.locator(".card img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#footage")).to_contain_text("the camera's clock, taken as UTC")
    heavy, clean = pixels_of(page, HEAVY), pixels_of(page, CLEAN)
    assert heavy[:, 0].max() < clean[:, 0].min() and heavy[:, 1].min() > clean[:, 1].max()  # the drive went north-east

    page.locator("canvas").click(position=dict(zip("xy", np.median(clean, axis=0), strict=True)))
    expect(page.locator("#shown")).to_have_text("0 of 9 defects on stretch 3")
    page.locator("#worst tbody tr").first.click()
    expect(page.locator(".card")).to_have_count(4)
    page.click("#all-stretches")
    page.get_by_label("longitudinal crack").uncheck()
    expect(page.locator(".card")).to_have_count(5)
    page.fill("#least-score", "0.89")
    sure = [d for d in painted.properties(drive.results.defects) if d["class"] == "D40" and d["score"] >= 0.89]
    assert 0 < len(sure) < 5
    expect(page.locator(".card")).to_have_count(len(sure))
    assert not requests

    page.click("#zoom-all")
    with page.expect_response(lambda response: "openstreetmap" in response.url):
        page.click("#base-map")
    assert len(pixels_of(page, TILE))
    for zoom, x, y in (map(int, address.removesuffix(".png").split("/")[-3:]) for address in requests):
        latitude = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * (y + 0.5) / 2**zoom))))
        assert simulation.metres_between((360 * (x + 0.5) / 2**zoom - 180, latitude), simulation.ORIGIN) < 1000


def test_rejecting_changes_the_ranking_and_the_saved_files_and_survives_a_reload(page, drive):
    page.goto((drive.out / "report.html").as_uri())
    # The page scores the stretches itself, and must agree with the survey.
    assert json.loads(save(page, "#save-stretches"))["features"] == drive.results.stretches
    page.locator(".card .reject").first.click()
    page.locator(".card .photo").first.click()
    for key in ("r", "r", "ArrowRight", "r", "ArrowRight", "r", "Escape"):
        page.keyboard.press(key)
    expect(page.locator(".card.rejected")).to_have_count(3)
    page.reload()
    expect(page.locator("#worst tbody tr").first).to_contain_text("No. 2")
    page.get_by_label("longitudinal crack").uncheck()
    original = list(csv.reader((drive.out / "defects.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert list(csv.reader(save(page, "#save-csv").splitlines())) == original[:1] + original[4:]
    assert json.loads(save(page, "#save-defects"))["features"] == drive.results.defects[3:]
    first = json.loads(save(page, "#save-stretches"))["features"][0]["properties"]
    assert (first["count_D40"], first["score"], first["rank"]) == (1, 10, 2)


def test_names_stay_text_and_footage_without_gps_has_a_list(page, tmp_path):
    name, class_name = "<img src=x onerror=alert(1)> {{7*7}}.jpg", "</script><b>hole</b>"
    found = Detections(np.array([[4.0, 4, 20, 20]]), np.array([0]), np.array([0.5]), ())
    painted.survey(
        [painted.save_photo(tmp_path / name)], tmp_path / "out", using=painted.detector(lambda _: found, (class_name,))
    )
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator(".card h3")).to_have_text(f"{class_name} #1")
    expect(page.locator(".card .source")).to_have_text(name)
    expect(page.locator("header")).to_contain_text(name)
    expect(page.locator("b, img[src=x]")).to_have_count(0)
    expect(page.locator("#map")).to_be_hidden()


def test_ten_thousand_defects_are_shown_a_page_at_a_time(page, drive, tmp_path):
    first = drive.results.defects[0]
    defects = [first | {"properties": first["properties"] | {"id": number + 1}} for number in range(10_000)]
    footage = read_footage([drive.video], [], SurveySettings())
    report = render_report("key", footage, replace(drive.results, defects=defects), SurveySettings())
    (tmp_path / "report.html").write_text(report, encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    page.click("#next-page")
    expect(page.locator(".card h3").first).to_contain_text("#61")
    assert page.locator("*").count() < 1000
