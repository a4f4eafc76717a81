"""A quick survey decodes little more than the key frames."""

import numpy as np
import pytest

from rdd.io.video import read_frames
from rdd.survey.scan import sampling
from rdd.survey.scan.sampling import Bookmark, Sampler
from survey import painted, simulation

SECONDS = 8
SMALL = simulation.Camera(size=(320, 180))
CODINGS = {
    "P-frames": {},
    "B-frames": {"options": {"preset": "ultrafast", "x264-params": "keyint=30:bframes=2:b-adapt=0:scenecut=0"}},
    "open HEVC": {
        "codec": "libx265",
        "options": {"preset": "ultrafast", "x265-params": "keyint=30:open-gop=1:bframes=3:scenecut=0:log-level=error"},
    },
}


@pytest.fixture(scope="module")
def road():
    road = simulation.Road(130)
    painted.paint(road, painted.POTHOLE, 0, 33)
    return road


@pytest.fixture(scope="module", params=CODINGS)
def video(request, road, tmp_path_factory):
    path, times = tmp_path_factory.mktemp("quick") / "a.mp4", np.arange(30 * SECONDS) / 30
    return painted.film(path, road, times, [(0, 13.9)], SMALL, **CODINGS[request.param])


def sample(video, speeds, tmp_path, monkeypatch, spacing=14, start=None, **options):
    """The samples, and the numbers of the frames that were decoded."""
    decoded = []

    def read(*arguments):
        for frame in read_frames(*arguments):
            decoded.append(round(30 * frame.time))
            yield frame

    monkeypatch.setattr(sampling, "read_frames", read)
    (recording,) = painted.recordings(video, painted.log(tmp_path / "a.gpx", range(-3, 14), speeds), offset=0)
    sampler = Sampler(recording, spacing, None, **options)
    samples = list(sampler.samples(start or Bookmark()))
    assert not sampler.problems
    return samples, decoded


def numbers(samples):
    return [round(30 * each.video_time) for each in samples]


def test_the_key_frames_are_seen_as_a_whole_decoding_gives_them(video, tmp_path, monkeypatch):
    samples, decoded = sample(video, [(0, 13.9)], tmp_path, monkeypatch)
    assert numbers(samples)[:SECONDS] == list(range(0, 30 * SECONDS, 30))
    assert sum(number < 30 * (SECONDS - 1) for number in decoded) <= SECONDS + 6
    every = [frame.picture().pixels for frame in read_frames(video)]
    assert all((each.source == every[number]).all() for each, number in zip(samples, numbers(samples), strict=True))


@pytest.mark.parametrize("speed", [3, 9, 17, 28, 36])
def test_pictures_are_never_much_further_apart_than_the_spacing(video, tmp_path, monkeypatch, speed):
    samples, _ = sample(video, [(0, speed)], tmp_path, monkeypatch)
    metres = speed * np.diff([each.video_time for each in samples])
    assert metres.max() <= 14 * 1.3 and metres.mean() > 7


def test_a_resumed_scan_takes_the_same_frames(video, tmp_path, monkeypatch):
    whole, _ = sample(video, [(0, 13.9)], tmp_path, monkeypatch)
    rest, _ = sample(video, [(0, 13.9)], tmp_path, monkeypatch, start=Bookmark(0, whole[3].video_time))
    assert numbers(rest) == numbers(whole)[3:]


def test_frames_that_an_earlier_scan_saw_are_not_given_to_the_detector_again(video, tmp_path, monkeypatch):
    samples, _ = sample(video, [(0, 13.9)], tmp_path, monkeypatch, seen={0: [1.5, 4.0]})
    assert numbers(each for each in samples if each.source is None) == [45, 120]


def test_road_is_seen_while_the_gps_is_frozen(video, tmp_path, monkeypatch):
    samples, _ = sample(video, [(0, 13.9), (1, 13.9), (1.1, 0)], tmp_path, monkeypatch)
    assert sum(each.video_time > 3 for each in samples) >= 3


def test_a_quick_survey_rates_the_road_and_says_what_it_misses(video, tmp_path):
    results = painted.survey(
        [video], tmp_path / "out", painted.log(tmp_path / "a.gpx", range(9), [(0, 13.9)]), spacing=14
    )
    assert len(results.defects) == 1 and any("misses many potholes" in warning for warning in results.warnings)
    assert sum(stretch["seen_m"] for stretch in painted.properties(results.stretches)) == pytest.approx(111, abs=3)
