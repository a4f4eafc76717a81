"""format_1.zip has a drawn drive, and a finished and an interrupted survey of it as that version wrote them.

They record that version's bundled model, although the paint finder answered in its place.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest

from rdd.classes import RDD_CLASSES
from rdd.errors import UserError
from survey.outings import read, survey_id
from survey.painted import detector, find_paint, properties, survey

KEPT = ("id", "class", "score", "source", "video_time", "sightings", "picture")


@pytest.fixture
def stored(tmp_path):
    with ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def repeat(stored, out="finished", find=pytest.fail, spacing=1.5, **asked):
    """With another model as the bundled one."""
    options = {"score_thr": None, "img_size": None, "tta": False, "large": None} | asked
    upgraded = replace(detector(find, RDD_CLASSES), version="retrained", bundled_options=options)
    return survey([stored / "card"], stored / out, stored / "track.gpx", upgraded, spacing)


def stored_defects(stored):
    return properties(json.loads((stored / "finished/defects.geojson").read_bytes())["features"])


def kept(defects):
    return [[defect[name] for name in KEPT] for defect in defects]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_repeating_the_command_keeps_defects_pictures_and_the_key_of_the_rejections(stored):
    old_key = re.search(r'"key":"(\w+)"', (stored / "finished/report.html").read_text(encoding="utf-8"))[1]
    before, pictures = stored_defects(stored), contents(stored / "finished/pictures")
    results = repeat(stored)
    after = stored_defects(stored)
    assert len(before) == 9 and kept(after) == kept(before)
    assert results.survey_id == old_key and pictures.items() <= contents(stored / "finished/pictures").items()
    assert "version 0.1.0" in results.models[0] and repeat(stored) == results
    assert "not seen" not in [stretch["condition"] for stretch in properties(results.stretches)[:2]]
    for old, new in zip(before, after, strict=True):
        # That version took the second camera for the first one's next chapter.
        moved = 10 / 2 / 111_200 * (old["source"] == "CAM2_0001.MP4")
        assert new["camera_latitude"] == pytest.approx(old["camera_latitude"] - moved, abs=3e-6)


def test_an_interrupted_survey_goes_on(stored):
    calls = []

    def find(pixels):
        calls.append(1)
        found = find_paint(pixels)
        return replace(found, labels=3 * found.labels)

    results = repeat(stored, "interrupted", find)
    for now, then in zip(kept(properties(results.defects))[:5], kept(stored_defects(stored)), strict=False):
        assert now[:-1] == then[:-1] and (stored / "interrupted" / now[-1]).is_file()
    assert sum(each["passes"] for each in properties(results.defects)) == 9
    assert len(calls) <= 62 - 25 + 2 and len(results.models) == 2


@pytest.mark.parametrize("change", [{"score_thr": 0.5}, {"tta": True}, {"spacing": 3}])
def test_another_survey_is_refused_and_changes_nothing(stored, change):
    before = contents(stored / "finished")
    with pytest.raises(UserError, match="differs in its"):
        repeat(stored, **change)
    assert contents(stored / "finished") == before


def test_a_survey_of_version_0_1_0_is_merged_compared_and_corrected(rdd, stored):
    old = read(Path("finished/defects.geojson"))
    assert "not finished" in rdd("survey interrupted --out never")[1]
    assert rdd("survey finished --out merged")[0] == 0
    merged = read(Path("merged/defects.geojson"))
    assert [each["id"] for each in merged] == [each["id"] for each in old]
    assert all(
        (each["camera_latitude"], each["class"]) in [(o["camera_latitude"], o["class"]) for o in old] for each in merged
    )
    assert "not seen" not in Path("merged/stretches.csv").read_text()

    assert rdd("survey card/GX010007.MP4 card/GX020007.MP4 --track track.gpx --since finished --out now")[0] == 0
    changes = read(Path("now/changes.geojson"))
    assert [(each["earlier_id"], each["change"]) for each in changes[:5]] == [(n, "still") for n in range(1, 6)]

    key = survey_id("merged")
    assert key in Path("finished/report.html").read_text("utf-8")
    Path("fix.csv").write_text(f"survey,id,status,class\n{key},3,rejected,\n")
    assert rdd("review finished fix.csv")[0] == 0 and not list(Path("finished").glob("*edited*"))
    assert [each["id"] for each in read(Path("finished/defects.geojson"))] == [1, 2, 4, 5, 6, 7, 8, 9]
