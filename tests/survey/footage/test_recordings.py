import ntpath
import os
import shutil
from datetime import timedelta
from itertools import cycle, pairwise
from pathlib import PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.survey.folder import read_survey
from rdd.survey.footage.recordings import Footage
from rdd.survey.times import parse_start
from survey.painted import blank_video, detector, log, metres_off, recordings, survey
from survey.simulation import START, displace, metres_between, position, write_gpx

T0 = START.timestamp()


def starts(recording):
    return [round(clip.start - T0) for clip in recording.clips]


@pytest.mark.parametrize("names", [["GH010042", "GH020042", "GH030042"], ["GOPR0042", "GP010042", "GP020042"]])
def test_chapters_that_share_a_creation_time_follow_each_other(tmp_path, names):
    for name in names:
        blank_video(tmp_path / f"{name}.MP4", 4)
    (recording,) = recordings(tmp_path)
    assert [clip.path.stem for clip in recording.clips] == names and starts(recording) == [0, 4, 8]


def test_front_and_rear_cameras_are_no_chapters(tmp_path):
    for second in (0, 4):
        for camera in "FR":
            blank_video(tmp_path / f"07000{second}_{camera}.mp4", 4, created=START + timedelta(seconds=second))
    assert [starts(recording) for recording in recordings(tmp_path)] == [[0, 4], [0, 4]]


def test_footage_that_misses_the_track_says_by_how_much_and_can_be_mended(tmp_path, gpx):
    blank_video(tmp_path / "a.mp4", created=START + timedelta(hours=1, seconds=20))
    with pytest.raises(UserError, match=r"do not overlap.* starts 59 min 20 s after the track ends.*--offset"):
        recordings(tmp_path, gpx)
    with pytest.raises(UserError, match=r"ends 59 min 38 s before the track starts"):
        recordings(tmp_path, gpx, offset=-7200)
    for options in ({"offset": -3600}, {"start": parse_start("2025-03-14T09:00:20+02:00")}):
        (recording,) = recordings(tmp_path, gpx, **options)
        assert starts(recording) == [20] and recording.time_source.startswith(f"--{next(iter(options))} (-3600.0 s")


def test_start_keeps_the_distance_between_recordings(tmp_path, gpx):
    for name, seconds in (("b", 5000), ("a", 5030), ("c", 9000)):
        blank_video(tmp_path / f"{name}.mp4", created=START + timedelta(seconds=seconds))
    found = recordings(tmp_path, gpx, start=START)
    assert [starts(recording) for recording in found] == [[0], [30], [4000]]
    assert found[2].position_source == "none" and "after the track ends" in found[2].notes[0]


def test_a_video_without_a_time_needs_start_and_a_time_lapse_its_factor(tmp_path, gpx):
    blank_video(tmp_path / "a.mp4", created=None)
    assert recordings(tmp_path)[0].span is None
    with pytest.raises(UserError, match=r"a\.mp4 does not say when.*--start"):
        recordings(tmp_path, gpx)
    (recording,) = recordings(tmp_path, gpx, start=parse_start("2025-03-14 07:00"), time_lapse=20)
    assert recording.track.locate(recording.clips[0].clock(1.5)).metres == pytest.approx(300, abs=0.1)


def test_a_file_named_twice_is_surveyed_once(tmp_path):
    video = blank_video(tmp_path / "a.mp4")
    assert len(recordings([tmp_path, video])[0].files) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.mp4", "does not exist"), ("track.gpx", "give it with --track"), ("", "holds no photos")],
)
def test_what_is_no_footage_is_named(tmp_path, gpx, name, message):
    with pytest.raises(UserError, match=message):
        recordings(tmp_path / name)


def test_wildcards_are_expanded_for_footage_and_tracks(tmp_path, gpx):
    (tmp_path / "day [1]").mkdir()
    for name in ("a.mp4", "b.mp4", "c.mov"):
        blank_video(tmp_path / "day [1]" / name)
    found = recordings(tmp_path / "day [1]" / "*.mp4", tmp_path / "t*.gpx")
    assert [(item.clips[0].path.name, item.position_source) for item in found] == [
        ("a.mp4", gpx.name),
        ("b.mp4", gpx.name),
    ]


@pytest.mark.parametrize("names", [("CAM1_0007", "CAM2_0007"), ("part1", "part2"), ("GH010042", "GH010043")])
def test_other_clips_with_one_creation_time_start_together(tmp_path, names):
    for name in names:
        blank_video(tmp_path / f"{name}.MP4", 2)
    assert [starts(recording) for recording in recordings(tmp_path)] == [[0], [0]]


def test_chapters_after_a_missing_one_have_no_place_and_say_what_would_settle_it(tmp_path, gpx):
    first, *later = (blank_video(tmp_path / f"GX0{chapter}0057.MP4") for chapter in (1, 3, 4))
    placed, lost = recordings(tmp_path, gpx)
    assert placed.clips[0].path == first and (lost.span, lost.position_source, len(lost.clips)) == (None, "none", 2)
    assert "chapter 2 is missing" in lost.notes[0]
    with pytest.raises(UserError, match=r"chapter 2 is missing.*add that, or.*--start"):
        recordings(later, gpx)
    assert starts(recordings(later, gpx, start=START + timedelta(seconds=4))[0]) == [4, 6]


def test_chapters_with_times_of_their_own_keep_them(tmp_path):
    for name, second in (("GOPR0042", 0), ("GP020042", 40)):
        blank_video(tmp_path / f"{name}.MP4", created=START + timedelta(seconds=second))
    assert [starts(recording) for recording in recordings(tmp_path)] == [[0], [40]]


# Each gives a clip's name, creation time and tags, from its camera's index, its own, and its first and last second.
NAMINGS = {
    "GoPro": lambda camera, index, start, end: (f"GX{index + 1:02}005{camera}.MP4", 0, None),
    "old GoPro": lambda camera, index, start, end: (f"G{f'P{index:02}' if index else 'OPR'}005{camera}.MP4", 0, None),
    "numbered": lambda camera, index, start, end: (f"CAM{camera}_{index:04}.MP4", start, None),
    "numbered backwards": lambda camera, index, start, end: (f"X{camera}_{99 - index}.MP4", start, None),
    "Android": lambda camera, index, start, end: (f"{'ab'[camera]}{index}.mp4", end, {"com.android.version": "14"}),
    "time in name": lambda camera, index, start, end: (
        f"2025_0314_0700{start:02}_{index:03}{'FR'[camera]}.MP4",
        None,
        None,
    ),
    "copied": lambda camera, index, start, end: (f"202503140700{start:02}_{camera}{index:05}.MP4", 99_999, None),
    "stamped at the end": lambda camera, index, start, end: (f"20250314_0700{start:02}_N{'FR'[camera]}.mp4", end, None),
}


@pytest.mark.parametrize("seed", range(64))
def test_however_a_drive_is_cut_no_frame_is_placed_10_m_wrong(tmp_path, seed):
    """Through to the results: with a detector that finds something new in every frame, each is a defect."""
    random, naming = np.random.default_rng(seed), list(NAMINGS)[seed % len(NAMINGS)]
    cuts = np.r_[0, random.integers(3, 7, random.integers(2, 6)).cumsum()].tolist()
    truth = {}
    for camera in range(random.integers(1, 3)):
        for index, (start, end) in enumerate(pairwise(cuts)):
            end -= int(random.integers(2)) * ("GoPro" not in naming)
            name, created, tags = NAMINGS[naming](camera, index, start, end)
            if random.random() < 0.75 or index == camera == 0:
                created = None if created is None else START + timedelta(seconds=created)
                tags = {"title": name} | (tags or {})  # or two blank clips would be one source
                truth[blank_video(tmp_path / name, end - start, created=created, tags=tags).name] = start
    paths = [tmp_path / name for name in random.permutation(list(truth))]
    track = log(tmp_path / "track.gpx", range(45), [(0, 14)])
    survey(paths, tmp_path / "out", track, detector(something_new()), spacing=14)
    (drive,) = read_survey(tmp_path / "out").runs  # each camera's own, before they are counted once
    assert {find.source for find in drive.observations} == set(truth)
    placed = [find for find in drive.observations if find.camera]
    assert len(placed) == len(drive.observations) or ("GoPro" in naming and placed)
    for find in placed:
        assert metres_between(find.camera, position(14 * (truth[find.source] + find.video_time))) < 10


def something_new():
    """A box in one of many places, in turn."""
    corners = cycle(np.mgrid[1:30:8, 1:30:8].reshape(2, -1).T)
    return lambda pixels: Detections(np.tile(next(corners), (1, 2)) + np.array([0, 0, 2, 2]), np.ones(1, int), None, ())


def test_two_tracks_of_one_time_must_agree(tmp_path, gpx):
    video = blank_video(tmp_path / "a.mp4")
    assert metres_off(recordings(video, gpx, shutil.copy(gpx, tmp_path / "copy.gpx"))[0].locate(T0 + 1), 10) < 0.1
    other = write_gpx(tmp_path / "other.gpx", range(61), [displace(position(10 * t), 4000, 0) for t in range(61)])
    with pytest.raises(UserError, match=r"track\.gpx and other\.gpx are 4\.0 km apart"):
        recordings(video, gpx, other)


def test_files_on_two_of_windows_drives_are_named_by_their_drive(monkeypatch):
    monkeypatch.setattr("rdd.survey.footage.recordings.Path", PureWindowsPath)
    monkeypatch.setattr("rdd.survey.footage.recordings.os", SimpleNamespace(path=ntpath, fsencode=os.fsencode))
    paths = [PureWindowsPath(name) for name in ("C:/Users/me/a.mp4", "C:/Users/me/day/b.mp4", "E:/DCIM/a.mp4")]
    assert list(map(Footage(paths, [], [], None).name, paths)) == ["C/a.mp4", "C/day/b.mp4", "E/a.mp4"]
