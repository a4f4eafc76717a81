from dataclasses import replace

import numpy as np
import pytest

from rdd.survey.footage.placing import ClockError
from rdd.survey.footage.reading import read_footage
from rdd.survey.footage.syncing import set_clocks, watch_ahead
from rdd.survey.settings import SurveySettings, is_quick
from survey import drives, painted, simulation
from survey.painted import properties, survey

T0 = simulation.START.timestamp()


def synced(sources, track, **options):
    footage = read_footage(sources, [track], SurveySettings(**options))
    watch_ahead(footage, lambda: None, is_quick(SurveySettings(**options).spacing))
    set_clocks(footage)
    return footage.recordings


@pytest.mark.parametrize(("events", "clock_error"), [(("stop",), 7200 + 47), (("turn",), -12), (("stop",), -19800)])
def test_the_clocks_error_is_found_and_lent_to_the_cameras_other_clips(tmp_path, events, clock_error):
    drive = drives.plan(200, 0, events)
    videos = [
        drives.film(tmp_path / f"{at:.0f}.mp4", drive, at, seconds, clock_error, 0)
        for at, seconds in ((40.4, 80), (150, 2))
    ]
    first, second = synced(videos, drives.write_track(tmp_path / "track.gpx", drive, 0))
    assert first.span[0] - T0 == pytest.approx(40.4, abs=0.5) and second.span[0] - T0 == pytest.approx(150, abs=1)
    assert first.time_source.startswith(f"the picture's motion ({first.correction:+.1f} s from the camera's clock")
    assert "another clip" in second.notes[0] and not first.frozen and not first.clock_doubt


def test_a_quick_survey_finds_the_clocks_error_from_one_reading_a_second(tmp_path):
    drive = drives.plan(300, 1, ("stop", "turn"))
    video = drives.film(tmp_path / "a.mp4", drive, 40.4, 90, 47, 1, key_frames=drives.FRAME_RATE)
    (recording,) = synced([video], drives.write_track(tmp_path / "track.gpx", drive, 1), spacing=14)
    assert recording.span[0] - T0 == pytest.approx(40.4, abs=0.5)
    assert 90 <= len(recording.clips[0].readings) < 100  # the encoder adds a key frame where the view changes fast


def test_a_track_that_stops_at_the_same_moments_but_drives_at_other_speeds_is_not_matched(tmp_path):
    drive = drives.plan(200, 0, ("stop",))
    faster = np.diff(drive.north, prepend=0) * (1 + 0.25 * np.sin(drive.times / 7))
    track = drives.write_track(tmp_path / "other.gpx", replace(drive, north=faster.cumsum()), 0)
    (recording,) = synced([drives.film(tmp_path / "a.mp4", drive, 40, 90, 47, 0)], track)
    assert recording.correction is None and not recording.track.routes
    assert "check that the track is from this drive" in recording.notes[0]


def test_a_straight_drive_at_a_steady_speed_cannot_tell(tmp_path):
    drive = drives.plan(100, 0, ())
    track = drives.write_track(tmp_path / "track.gpx", drive, 0)
    (recording,) = synced([drives.film(tmp_path / "a.mp4", drive, 30, 20, 9, 0)], track)
    assert recording.span[0] == T0 + 39 and recording.track.routes and "cannot tell" in recording.notes[0]
    assert recording.clock_doubt and recording.suggested_offset is None
    with pytest.raises(ClockError, match=r"do not overlap.*cannot tell.*--offset") as error:
        synced([drives.film(tmp_path / "a.mp4", drive, 30, 20, 3600, 0)], track)
    assert error.value.suggested == -3600


def test_a_clock_that_is_surely_wrong_by_an_unclear_amount_gives_no_places(tmp_path):
    """The same stop comes every 40 s, and by the clock the video shows it in between."""
    times = np.arange(0, 300, drives.STEP)
    north = np.interp(times % 40, [0, 14, 18, 26, 30], [12, 12, 0, 0, 12]).cumsum() * drives.STEP
    drive = drives.Drive(times, 0 * times, north, 0 * times)
    video = drives.film(tmp_path / "a.mp4", drive, 120, 40, 20, 0)
    (recording,) = synced([video], drives.write_track(tmp_path / "track.gpx", drive, 0))
    assert recording.locate(recording.span[0] + 5) is None and "--offset" in recording.notes[0]


def test_the_users_time_stands_and_is_questioned(drive, tmp_path):
    survey([drive.video], tmp_path, drive.gpx, offset=4)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "--offset (+4.0 s" in page and any(
        f"fits the track best with {s} s" in page for s in np.arange(-44, -35) / 10
    )


@pytest.mark.parametrize("jitter", [0, 0.5])
@pytest.mark.parametrize("frozen_from", [0, 3])
def test_video_is_searched_while_the_gps_is_frozen_and_nothing_gets_that_place(tmp_path, frozen_from, jitter):
    road = simulation.Road(90)
    for near in (15, 55, 75):
        painted.paint(road, painted.POTHOLE, 0, near)
    video = painted.film(tmp_path / "a.mp4", road, np.arange(0, 8, 1 / 15), [(0, 10)])
    places = map(simulation.position, 10 * np.minimum(np.arange(20), frozen_from))
    track = simulation.write_gpx(
        tmp_path / "track.gpx", range(20), map(simulation.displace, places, *simulation.gps_noise(20, 0, 0, jitter).T)
    )
    results = survey([video], tmp_path / "out", track)
    assert [bool(defect["geometry"]) for defect in results.defects] == [frozen_from > 0, False, False]
    assert all(stretch["condition"] != "clean" for stretch in properties(results.stretches))
    assert "the GPS froze" in (tmp_path / "out/report.html").read_text("utf-8")
