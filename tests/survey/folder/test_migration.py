"""version_0_1_0.zip has a drawn drive, and a finished and an interrupted survey of it as that version wrote them.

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
from survey.painted import blank_video, detector, find_paint, properties, survey

KEPT = ("id", "class", "score", "source", "video_time", "sightings", "picture")


@pytest.fixture
def stored(tmp_path):
    with ZipFile(Path(__file__).with_name("version_0_1_0.zip")) as archive:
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
    def key():
        return re.search(r'"key":"\w+"', (stored / "finished/report.html").read_text(encoding="utf-8"))[0]

    before, old_key, pictures = stored_defects(stored), key(), contents(stored / "finished/pictures")
    results = repeat(stored)
    after = stored_defects(stored)
    assert len(before) == 9 and kept(after) == kept(before)
    assert (key(), contents(stored / "finished/pictures")) == (old_key, pictures)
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
    assert kept(properties(results.defects))[:5] == kept(stored_defects(stored))[:5]
    assert len(results.defects) == 9 and len(calls) <= 62 - 25 + 2 and len(results.models) == 2


@pytest.mark.parametrize("change", [{"score_thr": 0.5}, {"tta": True}, {"spacing": 3}, {}])
def test_another_survey_is_refused_and_changes_nothing(stored, change):
    if not change:
        blank_video(stored / "card/more.mp4")
    before = contents(stored / "finished")
    with pytest.raises(UserError, match="holds a survey that differs"):
        repeat(stored, **change)
    assert contents(stored / "finished") == before
