"""Making a survey in the app: what it says beforehand, stopping, crashing and questions."""

import threading

import numpy as np
import pytest

from rdd.survey.app.server import serve_folder
from rdd.survey.app.workspace import Workspace
from survey import outings, painted, simulation
from survey.app import visiting
from survey.app.visiting import until, visit
from survey.browsing import expect


def order_of(day):
    return {"sources": [str(day / "drive.mp4")], "tracks": [str(day / "log.gpx")], "offset": 0}


def places(folder):
    return [(row["class"], row["latitude"], row["longitude"]) for row in outings.rows(folder / "defects.csv")]


@pytest.fixture(scope="module")
def by_command(days, tmp_path_factory):
    painted.survey([days / "day1/drive.mp4"], out := tmp_path_factory.mktemp("out"), days / "day1/log.gpx", spacing=1.5)
    assert len(places(out)) == 2
    return places(out)


def test_the_footage_is_described_before_anything_is_written(client, days, tmp_path):
    found = client.ask("/api/preview", {"name": "", **order_of(days / "day1")})
    assert [(each["name"], each["start"]) for each in found["recordings"]] == [("drive.mp4", "2025-03-14T07:00:00Z")]
    for longitude, latitude, share in filter(None, found["way"]):
        assert simulation.metres_between((longitude, latitude), simulation.position(80 * share)) < 2
    assert not any((tmp_path / "surveys").iterdir())
    message = client.mistake("/api/preview", {"name": "", "sources": [str(days / "day1/log.gpx")]})
    assert "“GPS track”" in message and "--" not in message


def test_the_previewed_way_does_not_join_separate_drives(client, tmp_path):
    seconds = [0, 1, 2, 600, 601, 602]
    for second in seconds:
        painted.save_photo(
            tmp_path / f"card/{second}.jpg", taken=f"2025:03:14 07:{second // 60:02}:{second % 60:02}", zone="+00:00"
        )
    track = simulation.write_gpx(tmp_path / "log.gpx", seconds, [simulation.position(10 * each) for each in seconds])
    way = client.ask("/api/preview", {"name": "", "sources": [str(tmp_path / "card")], "tracks": [str(track)]})["way"]
    assert [bool(point) for point in way] == [False, True, True, True] * 2


def test_a_stopped_survey_goes_on_and_gives_what_the_command_gives(running, days, by_command, tmp_path):
    looked, reached, go_on = [], threading.Event(), threading.Event()

    def find(pixels):
        looked.append(1)
        if len(looked) == 40:
            reached.set()
            go_on.wait()
        return painted.find_paint(pixels)

    client = visiting.Client(running(serve_folder(Workspace(tmp_path, lambda: painted.detector(find)), 0)).address)
    client.ask("/api/jobs", order := {"name": "a", **order_of(days / "day1")})
    reached.wait(120)
    job, refusal = client.ask("/api/jobs/a"), client.mistake("/api/jobs", order)
    client.ask("/api/jobs/a/stop", {})
    go_on.set()
    assert 0.3 < job["share"] < 0.8 and job["found"][0][0] == "D40" and "being worked on" in refusal
    until(lambda: client.ask("/api/jobs/a")["state"] == "stopped")
    assert client.finish(**order)["state"] == "done"
    assert places(tmp_path / "a") == by_command and len(looked) < 40 + 80 - 24


@pytest.mark.slow
def test_a_server_that_is_killed_during_a_survey_goes_on_from_its_first_page(page, days, by_command, tmp_path):
    with visiting.process("app", tmp_path, "--no-browser", stall_at=40) as server:
        client = visiting.Client(server.address)
        client.ask("/api/jobs", {"name": "Spring", **order_of(days / "day1")})
        until(lambda: client.ask("/api/jobs/Spring")["share"] > 0.42)
    # It would hang again if it began anew.
    with visiting.process("app", tmp_path, "--no-browser", stall_at=62) as server:
        visit(page, server.address)
        page.click("text=Stopped: go on")
        page.click("#go-on")
        expect(page.locator(".card")).to_have_count(2)
    assert places(tmp_path / "Spring") == by_command
    assert not list((tmp_path / ".rdd-orders").iterdir())


def test_the_clocks_error_is_asked_in_plain_words_and_the_answer_places_the_drive(
    page, app, client, days, by_command, tmp_path
):
    late = simulation.write_gpx(
        tmp_path / "late.gpx", 7200 + np.arange(10), map(simulation.position, range(0, 100, 10))
    )
    assert client.finish("a", sources=[days / "day1/drive.mp4"], tracks=[late])["state"] == "asking"
    visit(page, app.address, "progress/a")
    expect(page.locator("#clock")).to_contain_text("How far off was the camera's clock?")
    assert "--" not in page.inner_text("#clock")
    page.fill("#clock-amount", "2")
    page.get_by_label("Unit").select_option("hours")
    page.get_by_label("Direction").select_option("behind")
    page.click("text=Use this")
    expect(page.locator(".card")).to_have_count(2)
    assert places(tmp_path / "surveys/a") == by_command


def test_a_mistake_is_said_and_the_form_keeps_the_choices(page, app, client, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    job = client.finish("a", sources=[tmp_path / "broken.mp4"], camera_height=1.5, spacing=14)
    assert job["state"] == "failed" and "broken.mp4" in job["messages"][0]
    visit(page, app.address, "progress/a")
    page.click("#change")
    expect(page.locator("#sources li span")).to_have_text("broken.mp4")
    expect(page.locator("[name=camera_height]")).to_have_value("1.5")
    expect(page.locator("[name=spacing] :checked")).to_have_text("Quick survey")
    client.ask("/api/jobs/a/dismiss", {})
    assert client.ask("/api/surveys") == []


def test_surveys_are_merged_into_a_new_one_from_the_first_page(page, app, tmp_path):
    for day, start in enumerate((0, 1000), 1):
        way = outings.through((start, 0), (start + 400, 0))
        outings.store(tmp_path / f"surveys/day{day}", outings.drive(way, visiting.HOLES, day))
    visit(page, app.address)
    expect(page.locator("#surveys li").first).to_contain_text("6 open defects")
    page.click("#merge")
    for name in ("day1", "day2"):
        page.get_by_label(name).check()
    page.fill("#merging [name=name]", "Both #1 & é")
    page.keyboard.press("Enter")
    expect(page.locator("#shown")).to_have_text("12 open defects")
    expect(page.locator("h1")).to_have_text("Both #1 & é")


def test_a_photo_is_tried_and_another_file_is_named(page, app, tmp_path):
    road = simulation.Road(30)
    painted.paint(road, painted.POTHOLE, 0, 4)
    visit(page, app.address, "photo")
    page.set_input_files("input", painted.save_photo(tmp_path / "hole.jpg", simulation.Camera().shoot(road, 0)))
    expect(page.locator("#tally li")).to_have_text(["D40 pothole 1"])
    expect(page.locator("img")).to_have_js_property("naturalWidth", 320)
    page.set_input_files("input", {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"notes"})
    expect(page.locator(".mistake")).to_contain_text("notes.jpg")
