"""`rdd report`: the report as one file, and served."""

from pathlib import Path

import pytest

from rdd.cli import main
from rdd.survey.app.server import serve_survey
from survey import outings
from survey.browsing import expect


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main(["report", *map(str, args)])
    return stop.value.code


@pytest.fixture
def small(tmp_path):
    defects = [(metres, "D40", 0.9) for metres in range(20, 170, 30)]
    return outings.store(tmp_path / "survey", outings.drive(outings.through((0, 0), (200, 0)), defects, 1))


def pictures(folder):
    return [row["picture"] for row in outings.rows(folder / "defects.csv")]


def test_one_file_shows_its_pictures_away_from_the_folder(page, small, tmp_path, capsys):
    for _ in range(2):
        assert run(small, "--one-file", tmp_path / "phone.html") == 0
    assert "5 pictures" in capsys.readouterr().out
    page.goto((tmp_path / "phone.html").as_uri())
    page.click(".card .photo >> nth=4")
    expect(page.locator("#detail .viewer img")).to_have_js_property("naturalWidth", 90)


def test_one_file_replaces_nothing_else_and_names_missing_pictures(small, tmp_path, capsys):
    report, lost = small / "report.html", small / pictures(small)[2]
    before = report.read_bytes()
    assert run(small, "--one-file", report) == run(tmp_path, "--serve") == run(small) == 2
    assert report.read_bytes() == before
    lost.unlink()
    assert run(small, "--one-file", tmp_path / "phone.html") == 1
    assert f"{lost.name} is missing" in capsys.readouterr().err.replace("\n", "")


def test_one_file_lacks_the_picture_of_a_rejected_defect(rdd, small):
    first, second, *_ = pictures(small)
    Path("fix.csv").write_text(f"survey,id,status,class\n{outings.survey_id(small)},1,rejected,\n")
    rdd("review survey fix.csv")
    assert "4 pictures" in rdd("report survey --one-file phone.html")[1]
    page = Path("phone.html").read_text(encoding="utf-8")
    assert f'"{second}":"data:' in page and f'"{first}":"data:' not in page


def test_a_served_report_sends_a_referrer_for_its_tiles(page, small, running, tiles):
    server = running(serve_survey(small, 0))
    page.goto(server.address)
    page.click("#base-map")
    page.fill("#tiles input", f"{tiles.address}/yes/{{z}}/{{x}}/{{y}}.png")
    page.keyboard.press("Enter")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 90)
    assert set(tiles.referrers) == {f"http://127.0.0.1:{server.port}/"}
