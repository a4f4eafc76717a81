import struct
from datetime import timedelta

import numpy as np
import pytest
from mapillary_tools import geo, telemetry
from mapillary_tools.camm import camm_builder, camm_parser
from mapillary_tools.mp4 import simple_mp4_builder

from rdd.survey.footage.clips import gps_clock
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.embedded import EmbeddedFix
from survey.painted import blank_video, log, metres_off, recordings
from survey.simulation import START, nmea_sentence, position

T0 = START.timestamp()
WRONG_CLOCK = START + timedelta(hours=1, seconds=18)


def with_camm(path, **points):
    plain = blank_video(path.with_suffix(".mov"), 6, created=WRONG_CLOCK)
    with plain.open("rb") as file:
        samples = camm_builder.camm_sample_generator2(camm_parser.CAMMInfo(**points))
        path.write_bytes(simple_mp4_builder.transform_mp4(file, samples).read())
    return path


def camm_point(time, stamp, fix_type=3):
    longitude, latitude = position(10 * time)
    return telemetry.CAMMGPSPoint(time, latitude, longitude, 0, None, stamp, fix_type, 1, 1, 0, 0, 0, 1)


def clip_of(path):
    return recordings(path)[0].clips[0]


def error_at(path, video_time, along, *tracks):
    (recording,) = recordings(path, *tracks)
    return metres_off(recording.moment(recording.clips[0], video_time)[1], along)


@pytest.mark.parametrize("stamp", [T0, T0 - 315964800 + 18], ids=["Unix time", "GPS time"])
def test_camm_gives_the_time_and_only_locked_fixes(tmp_path, stamp):
    path = with_camm(tmp_path / "a.mp4", gps=[camm_point(time, stamp + time, 3 * (time > 1)) for time in range(7)])
    clip = clip_of(path)
    assert (clip.gps_source, clip.time_source, clip.start) == ("CAMM GPS in the video", TimeSource.GPS, T0)
    assert error_at(path, 1, 10) is None and error_at(path, 3.5, 35) < 0.1


def test_minimal_camm_places_the_video_whatever_its_clock(tmp_path):
    path = with_camm(tmp_path / "a.mp4", mini_gps=[geo.Point(t, *position(10 * t)[::-1], 0, None) for t in range(7)])
    assert clip_of(path).start == WRONG_CLOCK.timestamp() and error_at(path, 3.5, 35) < 0.1


def test_a_blackvue_that_locks_late_is_not_placed_early(tmp_path):
    def sentence(second):
        stamp = 1000 * (WRONG_CLOCK.timestamp() + second)
        return f"[{stamp:.0f}]{nmea_sentence(second, second >= 3 and position(10 * second))}".encode()

    def box(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    path = blank_video(tmp_path / "a.mp4", 6, created=WRONG_CLOCK)
    video = path.read_bytes().replace(b"free", b"skip", 1)  # a BlackVue's first free box is the one with the GPS
    path.write_bytes(video + box(b"free", box(b"gps ", b"".join(map(sentence, range(7))))))
    clip = clip_of(path)
    assert (clip.gps_source, clip.start) == ("BlackVue GPS in the video", T0)
    assert error_at(path, 1, 10) is None and error_at(path, 4.5, 45) < 0.1


def test_a_time_lapse_that_changes_its_rate_follows_the_gps_stamps():
    clock = gps_clock([EmbeddedFix(t, T0 + np.interp(t, [0, 4, 10], [0, 60, 66]), 50, 14) for t in range(11)])
    assert [clock(time) - T0 for time in (0, 2.5, 7)] == [0, 37.5, 63]


def test_stamps_from_before_the_lock_do_not_set_the_clock():
    clock = gps_clock([EmbeddedFix(t, T0 + t - 1e8 * (t < 3), 50, 14) for t in range(11)])
    assert (clock(0), clock(10)) == (T0, T0 + 10)


def test_the_real_gopro_clip_goes_by_gps_time(field):
    clip = clip_of(field / "gopro_walk.mp4")
    assert (clip.gps_source, len(clip.fixes)) == ("GoPro GPS in the video", 191)
    assert clip.start - clip.camera_time == pytest.approx(8 * 3600 - 18, abs=2)
    assert clip.end - clip.start == pytest.approx(10.5, abs=0.1)


def test_chapters_meet_exactly_and_one_without_a_lock_takes_its_neighbours_time(tmp_path):
    blank_video(tmp_path / "GH010001.mp4", 6, created=WRONG_CLOCK)
    chapters = [tmp_path / "GH010001.mp4"] + [
        with_camm(tmp_path / name, gps=[camm_point(time, T0 + start + time) for time in range(7)])
        for name, start in (("GH020001.mp4", 6), ("GH030001.mp4", 11))
    ]
    (recording,) = recordings(chapters)
    assert [round(clip.start - T0) for clip in recording.clips] == [0, 6, 12] and recording.time_source == "GPS time"


def test_a_track_from_elsewhere_does_not_override_the_gps_in_a_video(tmp_path):
    path = with_camm(tmp_path / "a.mp4", gps=[camm_point(time, T0 + time) for time in range(7)])
    assert error_at(path, 3, 30, log(tmp_path / "other.gpx", range(9), [(0, 30)])) < 0.1
    assert "disagrees with CAMM GPS in the video by 60 m" in recordings(path, tmp_path / "other.gpx")[0].notes[0]
    assert recordings(path, log(tmp_path / "own.gpx", range(9), [(0, 10)]))[0].position_source == "own.gpx"


def test_a_clip_without_a_lock_has_the_clock_error_of_the_others(tmp_path):
    locked = with_camm(tmp_path / "FILE1.mp4", gps=[camm_point(time, T0 + time) for time in range(7)])
    unlocked = blank_video(tmp_path / "FILE2.mp4", created=WRONG_CLOCK + timedelta(seconds=100))
    assert [recording.span[0] - T0 for recording in recordings([locked, unlocked])] == [0, 100]


@pytest.mark.parametrize(
    ("name", "created", "android", "start"),
    [
        ("a.mp4", 8, True, 0),
        ("VID_20250314_090000.mp4", 8, True, 0),
        ("PXL_20250314_070000123.mp4", 8, True, 0),
        ("20250314_090000.mp4", 0, True, 0),  # an app that stamps the start
        ("2025_0314_070000_001F.MP4", 8, False, 0),  # a dash-cam that stamps the end
        ("2025_0314_070000_001F.MP4", 86400 * 9 + 77, False, 0),  # saved again
        ("2025_0314_070005_001F.MP4", None, False, 5),
        ("20250314070005_000123.TS.mp4", None, False, 5),
        ("NO20250314-070005-000123F.MP4", None, False, 5),
        ("250314_070005_001_FH.MP4", None, False, 5),
        ("2025-03-14_07-00-05-front.mp4", None, False, 5),
        ("2025-04-02 18.31.07.mp4", 0, False, 0),  # named when it was imported
    ],
)
def test_the_start_by_creation_time_and_name(tmp_path, name, created, android, start):
    created = None if created is None else START + timedelta(seconds=created)
    tags = {"com.android.version": "14"} if android else None
    assert clip_of(blank_video(tmp_path / name, 8, created=created, tags=tags)).start == pytest.approx(
        T0 + start, abs=0.1
    )
