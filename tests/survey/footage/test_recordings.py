from datetime import timedelta

import pytest

from rdd.errors import UserError
from rdd.survey.footage.recordings import read_footage
from rdd.survey.settings import SurveySettings
from rdd.survey.times import parse_start
from survey.painted import blank_video, log, save_photo
from survey.simulation import START, metres_between, position

T0 = START.timestamp()


@pytest.fixture
def gpx(tmp_path):
    return log(tmp_path / "track.gpx", range(61), [(0, 10)])


def recordings(folder, gpx=None, **options):
    return read_footage([folder], [gpx] if gpx else [], SurveySettings(**options)).recordings


def starts(recording):
    return [round(clip.start - T0) for clip in recording.clips]


def metres_along(photo):
    return photo.place and round(metres_between(position(0), (photo.place.longitude, photo.place.latitude)))


@pytest.mark.parametrize(
    "names", [["GH010042", "GH020042", "GH030042"], ["GOPR0042", "GP010042", "GP020042"], ["part2", "part9", "part10"]]
)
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


def test_photos_are_placed_on_a_track_by_their_zone_and_in_order_of_time(tmp_path, gpx):
    save_photo(tmp_path / "a.jpg", taken="2025:03:14 08:00:30", zone="+01:00")
    save_photo(tmp_path / "b.jpg", taken="2025:03:14 07:00:10")
    save_photo(tmp_path / "c.jpg", taken="2025:03:14 07:01:01")
    save_photo(tmp_path / "d.jpg", taken="0000:00:00 00:00:00")
    (recording,) = recordings(tmp_path, gpx)
    assert [metres_along(photo) for photo in recording.photos] == [100, 300, None, None]
    assert recording.notes == ["2 of 4 photos have no position."]


def test_gps_time_sets_the_clock_of_all_photos_in_a_folder(tmp_path):
    save_photo(tmp_path / "a.jpg", place=position(0), taken="2025:03:14 16:02:00", gps_time="2025:03:14 07:00:00")
    save_photo(tmp_path / "b.jpg", taken="2025:03:14 16:02:05")
    (recording,) = recordings(tmp_path)
    assert recording.span == (T0, T0 + 5) and recording.time_source == "GPS time"


def test_empty_and_jumping_geotags_are_dropped(tmp_path):
    for second, place in enumerate([(0, 0), *map(position, [10, 20, 30, 4000, 50, 60, 70])]):
        save_photo(tmp_path / f"{second}.jpg", place=place, taken=f"2025:03:14 07:00:0{second}")
    assert [metres_along(photo) for photo in recordings(tmp_path)[0].photos] == [None, 10, 20, 30, None, 50, 60, 70]


def test_southern_and_western_geotags(tmp_path):
    save_photo(tmp_path / "a.jpg", place=(-70.65, -33.45))
    place = recordings(tmp_path)[0].photos[0].place
    assert (place.longitude, place.latitude) == (-70.65, -33.45)


def test_a_file_named_twice_is_surveyed_once(tmp_path):
    video = blank_video(tmp_path / "a.mp4")
    assert len(read_footage([tmp_path, video], [], SurveySettings()).paths) == 1


@pytest.mark.parametrize(
    ("name", "message"), [("gone.mp4", "does not exist"), ("track.gpx", "give it with --gpx"), ("", "holds no photos")]
)
def test_what_is_no_footage_is_named(tmp_path, gpx, name, message):
    with pytest.raises(UserError, match=message):
        recordings(tmp_path / name)
