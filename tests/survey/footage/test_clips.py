import struct
from datetime import timedelta
from functools import reduce
from operator import xor

import numpy as np
import pytest
from mapillary_tools import geo, telemetry
from mapillary_tools.camm import camm_builder, camm_parser
from mapillary_tools.mp4 import simple_mp4_builder

from rdd.survey.footage.clips import GPS_TIME, gps_clock, read_clip
from rdd.survey.footage.recordings import read_footage
from rdd.survey.gps.embedded import EmbeddedFix
from rdd.survey.settings import SurveySettings
from survey.painted import blank_video
from survey.simulation import START, metres_between, position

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


def error_at(path, video_time, along):
    recording = read_footage([path], [], SurveySettings()).recordings[0]
    place = recording.track.locate(recording.clips[0].clock(video_time))
    return place and metres_between((place.longitude, place.latitude), position(along))


@pytest.mark.parametrize("stamp", [T0, T0 - 315964800 + 18], ids=["Unix time", "GPS time"])
def test_camm_gives_the_time_and_only_locked_fixes(tmp_path, stamp):
    path = with_camm(tmp_path / "a.mp4", gps=[camm_point(time, stamp + time, 3 * (time > 1)) for time in range(7)])
    clip = read_clip(path, 1)
    assert (clip.gps_kind, clip.time_source, clip.start) == ("CAMM", GPS_TIME, T0)
    assert error_at(path, 1, 10) is None and error_at(path, 3.5, 35) < 0.1


def test_minimal_camm_places_the_video_whatever_its_clock(tmp_path):
    path = with_camm(tmp_path / "a.mp4", mini_gps=[geo.Point(t, *position(10 * t)[::-1], 0, None) for t in range(7)])
    assert read_clip(path, 1).start == WRONG_CLOCK.timestamp() and error_at(path, 3.5, 35) < 0.1


def test_a_blackvue_that_locks_late_is_not_placed_early(tmp_path):
    def sentence(second):
        longitude, latitude = (100 * int(angle) + 60 * (angle % 1) for angle in position(10 * second))
        fix = f"A,{latitude:.5f},N,0{longitude:.5f},E" if second >= 3 else "V,,,,"
        body = f"GPRMC,07000{second}.00,{fix},19.4,,140325,,,A".encode()
        return b"[%d]$%s*%02X\n" % (1000 * (WRONG_CLOCK.timestamp() + second), body, reduce(xor, body))

    def box(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    path = blank_video(tmp_path / "a.mp4", 6, created=WRONG_CLOCK)
    video = path.read_bytes().replace(b"free", b"skip", 1)  # a BlackVue's first free box is the one with the GPS
    path.write_bytes(video + box(b"free", box(b"gps ", b"".join(map(sentence, range(7))))))
    clip = read_clip(path, 1)
    assert (clip.gps_kind, clip.start) == ("BlackVue", T0)
    assert error_at(path, 1, 10) is None and error_at(path, 4.5, 45) < 0.1


def test_a_time_lapse_that_changes_its_rate_follows_the_gps_stamps():
    clock = gps_clock([EmbeddedFix(t, T0 + np.interp(t, [0, 4, 10], [0, 60, 66]), 50, 14) for t in range(11)])
    assert [clock(time) - T0 for time in (0, 2.5, 7)] == [0, 37.5, 63]


def test_stamps_from_before_the_lock_do_not_set_the_clock():
    clock = gps_clock([EmbeddedFix(t, T0 + t - 1e8 * (t < 3), 50, 14) for t in range(11)])
    assert (clock(0), clock(10)) == (T0, T0 + 10)


def test_the_real_gopro_clip_goes_by_gps_time(field):
    clip = read_clip(field / "gopro_walk.mp4", 1)
    assert (clip.gps_kind, len(clip.fixes)) == ("GoPro", 191)
    assert clip.start - clip.camera_time == pytest.approx(8 * 3600 - 18, abs=2)
    assert clip.end - clip.start == pytest.approx(10.5, abs=0.1)


def test_chapters_meet_exactly_and_one_without_a_lock_takes_its_neighbours_time(tmp_path):
    blank_video(tmp_path / "1.mp4", 6, created=WRONG_CLOCK)
    chapters = [tmp_path / "1.mp4"] + [
        with_camm(tmp_path / name, gps=[camm_point(time, T0 + start + time) for time in range(7)])
        for name, start in (("2.mp4", 6), ("3.mp4", 11))
    ]
    (recording,) = read_footage(chapters, [], SurveySettings()).recordings
    assert [round(clip.start - T0) for clip in recording.clips] == [0, 6, 12] and recording.time_source == GPS_TIME
