"""Decoding fewer frames must not change those that the detector sees."""

from datetime import timedelta

import numpy as np
import pytest

from rdd.io.video import read_frames
from rdd.survey.scan import sampling
from rdd.survey.scan.sampling import Bookmark, Sampler
from survey import painted, simulation

STOP_AND_GO = [(0, 14), (2, 9), (4, 0), (15, 0), (18, 12)]
B_FRAMES = {"preset": "ultrafast", "x264-params": "keyint=30:bframes=3:b-adapt=0:b-pyramid=normal:scenecut=0"}


@pytest.fixture(scope="module", params=[None, B_FRAMES], ids=["P-frames", "B-frames"])
def clips(request, tmp_path_factory):
    """The second begins with the last second of the first."""
    folder, road = tmp_path_factory.mktemp("pace"), simulation.Road(90)
    for start, end in ((0, 18), (17, 20)):
        created, times = simulation.START + timedelta(seconds=start), np.arange(30 * start, 30 * end) / 30
        painted.film(folder / f"{start}.mp4", road, times, STOP_AND_GO, created=created, options=request.param)
    return folder


def sample(clips, track, monkeypatch, choosing):
    decoded = []

    def read(path, start, choose, *options):
        for frame in read_frames(path, start, choose if choosing else None, *options):
            decoded.append(frame.time)
            yield frame

    monkeypatch.setattr(sampling, "read_frames", read)
    (recording,) = painted.recordings(clips, track)
    samples = list(Sampler(recording, 1.5, 64).samples(Bookmark()))
    assert not any(each.far_from_last for each in samples)
    return [(each.file, each.video_time, each.source.tobytes()) for each in samples], decoded


def test_a_red_light_is_hardly_decoded(clips, tmp_path, monkeypatch):
    track = painted.log(tmp_path / "a.gpx", range(21), STOP_AND_GO)
    (samples, decoded), (expected, every) = (sample(clips, track, monkeypatch, choosing) for choosing in (True, False))
    assert samples == expected and len(every) == 630
    assert sum(7 <= time < 12 for time in decoded) <= 20


def test_road_is_not_skipped_on_the_word_of_a_frozen_track(clips, tmp_path, monkeypatch):
    track = painted.log(tmp_path / "a.gpx", range(21), [(0, 14), (2, 9), (4, 0)])
    samples, _ = sample(clips, track, monkeypatch, True)
    assert samples == sample(clips, track, monkeypatch, False)[0] and sum(file for file, *_ in samples) > 5
