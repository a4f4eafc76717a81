import csv
import json
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import count, pairwise

import numpy as np
import pytest
from filelock import FileLock

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.images import read_image
from rdd.survey.footage.reading import read_footage
from rdd.survey.scan.sampling import Bookmark, Sampler
from rdd.survey.settings import SurveySettings
from survey import painted, simulation
from survey.painted import detector, find_paint, properties, survey


def one_box(pixels):
    return Detections(np.array([[0.3, 0.6, 0.6, 0.9]]) * (pixels.shape[1::-1] * 2), np.array([1]), np.array([0.5]), ())


def files_of(out):
    """The store also holds the time at which it was written."""
    files = (path for path in out.rglob("[!.]*") if path.is_file() and path.suffix != ".gpkg")
    return {path.relative_to(out): path.read_bytes() for path in files}


def test_the_simulated_drive_is_counted_and_placed(drive):
    defects = properties(drive.results.defects)
    assert Counter(defect["class"] for defect in defects) == {"D40": 5, "D00": 4}
    assert sum(defect["camera_latitude"] is None for defect in defects) == 2
    for defect in defects:
        if drive.gap[0] < defect["video_time"] < drive.gap[1]:
            assert defect["camera_latitude"] is defect["stretch"] is None
        else:
            truth = simulation.position(simulation.distances([defect["video_time"]], drive.speeds)[0])
            assert simulation.metres_between((defect["camera_longitude"], defect["camera_latitude"]), truth) < 5


def test_stretches_tell_damaged_from_clean(drive):
    stretches = properties(drive.results.stretches)
    assert [stretch["condition"] for stretch in stretches] == ["moderate", "light", "clean"]
    assert [stretch["rank"] for stretch in stretches] == [1, 2, 3]
    assert [(stretch["count_D00"], stretch["count_D40"]) for stretch in stretches[:2]] == [(1, 3), (2, 1)]


def test_frames_are_at_most_3_m_apart_and_the_red_light_adds_none(drive):
    (recording,) = read_footage([drive.video], [drive.gpx], SurveySettings()).recordings
    samples = list(Sampler(recording, 3, 32).samples(Bookmark()))
    assert max(after.place.metres - before.place.metres for before, after in pairwise(samples)) <= 3
    assert not [sample for sample in samples if 11 < sample.video_time < 19]


def test_pictures_are_close_crops_of_the_damage(drive):
    for defect in properties(drive.results.defects):
        pixels = read_image(drive.out / defect["picture"]).pixels
        assert pixels.shape[0] * pixels.shape[1] < 320 * 180 / 4 and pixels.shape[1] > 40
        assert defect["class"] in find_paint(pixels).names


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL's ogrinfo is not installed")
def test_gdal_reads_the_geojson(drive):
    def query(name, sql):
        command = ["ogr2ogr", "-f", "CSV", "/vsistdout/", drive.out / name, "-dialect", "sqlite", "-sql", sql]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        return np.array(list(csv.reader(lines[1:])), float)

    ((features, placed, longitude),) = query(
        "defects.geojson", "select count(*), count(geometry), avg(X(geometry)) from defects"
    )
    assert (features, placed, round(longitude, 2)) == (9, 7, simulation.ORIGIN[0])
    stated, measured = query("stretches.geojson", "select length_m, ST_Length(geometry, 1) from stretches").T
    assert len(stated) == 3 and measured == pytest.approx(stated, abs=2)


def test_an_interrupted_survey_goes_on_and_gives_the_same_files(drive, tmp_path):
    calls = count(1)

    def interrupted(pixels):
        if next(calls) in (30, 65):
            raise KeyboardInterrupt
        return find_paint(pixels)

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            survey([drive.video], tmp_path, drive.gpx, detector(interrupted), max_gap=5)
        with next(tmp_path.glob(".work/*/journal.jsonl")).open("a") as journal:
            journal.write('{"defe')
    survey([drive.video], tmp_path, drive.gpx, detector(interrupted), max_gap=5)
    assert files_of(tmp_path) == files_of(drive.out)
    assert next(calls) - 1 == drive.results.samples + 5 + 10


def test_stretches_are_cut_anew_without_the_detector(drive, tmp_path):
    out = shutil.copytree(drive.out, tmp_path / "moved")
    results = survey([drive.video], out, drive.gpx, detector(pytest.fail), max_gap=5, stretch_length=20)
    assert len(results.defects) == 9 and properties(results.stretches)[0]["length_m"] == 20


def test_another_search_another_writer_and_a_folder_of_the_users_are_refused(drive, tmp_path):
    out = shutil.copytree(drive.out, tmp_path / "out")
    before = files_of(out)
    for options, message in [
        ({"using": detector(classes=("a", "b"))}, "model"),
        ({"spacing": 2}, "spacing"),
    ]:
        with pytest.raises(UserError, match=message):
            survey([drive.video], out, drive.gpx, max_gap=5, **options)
    with FileLock(out / ".survey.lock"), pytest.raises(UserError, match="Another survey is writing"):
        survey([drive.video], out, drive.gpx, max_gap=5)
    (out / "survey.gpkg").unlink()
    with pytest.raises(UserError, match="already holds"):
        survey([drive.video], out, drive.gpx)
    assert files_of(out) == before


def test_unreadable_footage_is_named_and_its_road_is_not_seen(drive, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(drive.video.read_bytes()[: drive.video.stat().st_size // 8])
    (tmp_path / "empty.jpg").touch()
    results = survey([tmp_path], tmp_path / "out", drive.gpx, max_gap=5)
    assert "empty.jpg is empty" in results.problems[0] and "cut.mp4 stops decoding" in results.problems[1]
    assert {stretch["condition"] for stretch in properties(results.stretches)[1:]} == {"not seen"}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "cut.mp4 stops decoding" in page and str(tmp_path) not in page
    # The results lie among the footage, and are not taken for more of it.
    assert survey([tmp_path], tmp_path / "out", drive.gpx, max_gap=5) == results


def test_names_stay_text_in_the_table_and_whole_frames_come_on_request(tmp_path):
    photo = painted.save_photo(tmp_path / "=道路, 1.jpg", np.zeros((90, 160, 3), np.uint8), (-70.5, -33.5))
    survey([photo], tmp_path / "out", using=detector(one_box, ("a", "@hole")), whole_frames=True)
    with (tmp_path / "out/defects.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["source"], row["class"], row["camera_latitude"]) == ("'=道路, 1.jpg", "'@hole", "-33.5")
    assert read_image(tmp_path / "out" / row["picture"]).pixels.shape == (90, 160, 3)


def test_a_stretch_is_cut_at_the_antimeridian(tmp_path):
    places = [simulation.position(10 * time, (179.9998, -16.8), 90) for time in range(5)]
    survey(
        [painted.blank_video(tmp_path / "a.mp4", 4)],
        tmp_path / "out",
        simulation.write_gpx(tmp_path / "a.gpx", range(5), places),
    )
    (stretch,) = json.loads((tmp_path / "out/stretches.geojson").read_bytes())["features"]
    west, east = stretch["geometry"]["coordinates"]
    assert (west[-1][0], east[0][0]) == (180, -180)


def test_the_real_gopro_clip(field, tmp_path):
    results = survey([field / "gopro_walk.mp4"], tmp_path, using=detector(one_box))
    (stretch,) = properties(results.stretches)
    # From its first fix to its last, the walk is almost straight.
    assert stretch["length_m"] == pytest.approx(
        simulation.metres_between((-117.3273436, 33.12677), (-117.3272737, 33.1266682)), abs=0.5
    )
    assert results.samples == 5 and results.defects
    for defect in properties(results.defects):
        assert defect["time"].startswith("2019-11-18T23:45:") and 33.12666 < defect["camera_latitude"] <= 33.12677


def test_the_real_photos(field, tmp_path):
    defects = properties(survey([field / "photos"], tmp_path, using=detector(one_box)).defects)
    assert {defect["time"] for defect in defects} == {None} and {defect["stretch"] for defect in defects} == {1}
    assert (defects[0]["source"], defects[0]["camera_latitude"]) == ("18.jpg", round(55 + 41 / 60 + 56.54 / 3600, 7))


def test_the_real_clip_without_gps_gives_a_list_by_time(field, tmp_path):
    results = survey([field / "highway_no_gps.mp4"], tmp_path, using=detector(one_box))
    times = [defect["video_time"] for defect in properties(results.defects)]
    assert times and times == sorted(times) and not results.stretches
    assert not any(defect["geometry"] for defect in results.defects)


@pytest.mark.parametrize("photos", [False, True])
def test_no_file_holds_the_way_from_home_or_between_two_clips(tmp_path, photos):
    track = painted.log(tmp_path / "track.gpx", range(400), [(0, 10)])
    for second in (100, 101, 300):
        moment = simulation.START + timedelta(seconds=second)
        if photos:
            painted.save_photo(tmp_path / f"{second}.jpg", taken=f"{moment:%Y:%m:%d %H:%M:%S}")
        else:
            painted.blank_video(tmp_path / f"{second}.mp4", 1, created=moment)
    stretches = properties(survey([tmp_path], tmp_path / "out", track, detector(one_box)).stretches)
    assert [(stretch["route"], stretch["from_m"]) for stretch in stretches] == [(1, 0), (2, 0)]
    text = "".join(path.read_text("latin-1") for path in (tmp_path / "out").iterdir() if path.is_file())
    latitudes, alongs = list(map(float, re.findall(r"\b50\.\d{4,}", text))), np.arange(4000)
    shown = np.interp(latitudes, [simulation.position(along)[1] for along in alongs], alongs)
    assert set(np.round(shown, -2)) == {1000, 3000}


def test_another_offset_moves_the_same_defects_without_the_detector(drive, tmp_path):
    out = shutil.copytree(drive.out, tmp_path / "out")
    before, results = drive.results.defects, survey([drive.video], out, drive.gpx, detector(pytest.fail), offset=0.5)
    assert [d["picture"] for d in properties(results.defects)] == [d["picture"] for d in properties(before)]
    moved = simulation.metres_between(*(found[1]["geometry"]["coordinates"] for found in (before, results.defects)))
    assert moved == pytest.approx(4, abs=1.5)


def test_a_right_track_after_a_wrong_one_looks_only_at_new_frames_and_keeps_the_numbers(tmp_path):
    road, seen = simulation.Road(120), []
    for near in range(10, 110, 11):
        painted.paint(road, painted.POTHOLE, 0, near)
    video = painted.film(tmp_path / "a.mp4", road, np.arange(0, 8, 1 / 15), [(0, 14)])
    noting = detector(lambda pixels: seen.append(pixels.tobytes()) or find_paint(pixels))

    def found(speed):
        track = painted.log(tmp_path / "track.gpx", range(9), [(0, speed)])
        return [(d["id"], d["picture"]) for d in properties(survey([video], tmp_path / "out", track, noting).defects)]

    first, second = found(1.2), found(14)
    assert 0 < len(first) < len(second) == 10 and second[: len(first)] == first
    assert len(set(seen)) == len(seen) and found(14) == second and len(set(seen)) == len(seen)


def test_the_same_command_keeps_its_defects_when_the_bundled_model_changes(tmp_path):
    photo, asked = painted.save_photo(tmp_path / "a.jpg"), {"score_thr": None}
    first = survey([photo], tmp_path / "out", using=replace(detector(one_box), bundled_options=asked))
    upgraded = replace(detector(pytest.fail), name="new", version="2", bundled_options=asked)
    assert first.defects and survey([photo], tmp_path / "out", using=upgraded) == first
    with pytest.raises(UserError, match="differs in its model or threshold"):
        survey([photo], tmp_path / "out", using=replace(upgraded, bundled_options={"score_thr": 0.9}))
