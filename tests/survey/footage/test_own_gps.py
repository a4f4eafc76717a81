import shutil
import struct
import subprocess
from datetime import timedelta

import pytest

from rdd.errors import UserError
from survey.painted import blank_video, log, metres_off, recordings
from survey.simulation import START, nmea_sentence, position

T0 = START.timestamp()
LOCAL_TIME = START + timedelta(hours=10)


def errors(recording, *video_times):
    places = [(time, recording.moment(recording.clips[0], time)[1]) for time in video_times]
    return [place and round(metres_off(place, 10 * time)) for time, place in places]


def write_subtitles(path):
    cues = ("{0}\n00:00:0{0},000 --> 00:00:0{0},999\n[latitude: {2:.7f}] [longitude: {1:.7f}]\n\n" for _ in range(9))
    path.write_text("".join(cue.format(second, *position(10 * second)) for second, cue in enumerate(cues)))
    return path


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("lock", [0, 4])
def test_a_dash_cams_nmea_file_places_its_clip_whatever_the_clock(tmp_path, lock, given):
    video, track = blank_video(tmp_path / "a.MP4", 8, created=LOCAL_TIME + timedelta(seconds=37)), tmp_path / "A.NMEA"
    track.write_text("".join(nmea_sentence(second, second >= lock and position(10 * second)) for second in range(8)))
    (recording,) = recordings(video, *[track] * given)
    assert recording.span[0] == T0 and errors(recording, 2, 6) == [None if lock else 0, 0]


def test_a_longer_track_beside_a_clip_goes_by_the_clock(tmp_path):
    video = blank_video(tmp_path / "a.mp4", 4, created=START + timedelta(seconds=20))
    log(tmp_path / "a.gpx", range(60), [(0, 10)])
    (recording,) = recordings(video)
    assert recording.position_source == "a.gpx" and metres_off(recording.locate(recording.span[0]), 200) < 0.1


def test_subtitles_belong_to_one_clip(tmp_path):
    first, second = (blank_video(tmp_path / name, 8, created=None) for name in ("a.MP4", "b.MP4"))
    write_subtitles(tmp_path / "a.SRT")
    assert [errors(recording, 5) for recording in recordings([first, second])] == [[0], [None]]
    other = write_subtitles(tmp_path / "flight.srt")
    assert errors(recordings(second, other)[0], 5) == [0]
    with pytest.raises(UserError, match="put it beside that clip"):
        recordings([first, second], other)


@pytest.mark.parametrize(
    ("clip", "track"),
    [
        ("a.MP4", "a.gps"),
        ("a.MP4", "a.LOG"),
        ("a.MP4", "a.MP4.txt"),
        ("0700_NF.mp4", "0700_N.gps"),
        ("07R.mp4", "07.nmea"),
    ],
)
def test_a_track_is_found_beside_a_clip_as_cameras_name_it(tmp_path, clip, track):
    (tmp_path / track).write_text("".join(nmea_sentence(second, position(10 * second)) for second in range(8)))
    assert errors(recordings(blank_video(tmp_path / clip, 8))[0], 5) == [0]


def test_sentences_without_a_date_place_only_their_own_clip_and_give_no_time(tmp_path):
    fields = (nmea_sentence(second, position(10 * second)).split(",") for second in range(8))
    (tmp_path / "a.nmea").write_text("".join(f"$GPGGA,{f[1]},{','.join(f[3:7])},1,09,0.9,412,M,,M,,\n" for f in fields))
    (recording,) = recordings(blank_video(tmp_path / "a.mp4", 8, created=LOCAL_TIME))
    assert errors(recording, 5) == [0] and recording.time_source == "the camera's clock, taken as UTC"
    with pytest.raises(UserError, match="has no RMC or ZDA sentence"):
        recordings(blank_video(tmp_path / "b.mp4", 2), tmp_path / "a.nmea")


def test_a_time_that_exiftool_makes_up_is_not_gps_time(tmp_path, with_exiftool):
    if not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{1},000\nF/5.6, SS 400, GPS ({2:.6f}, {3:.6f}, 21), D 10.00m, H 6.00m\n\n"
    (tmp_path / "words.srt").write_text("".join(cue.format(s, s + 1, *position(10 * s)) for s in range(8)))
    blank_video(tmp_path / "plain.mp4", 8)
    options = "-v error -i plain.mp4 -i words.srt -c:v copy -c:s mov_text -metadata creation_time=2025-03-14T09:00:00Z"
    subprocess.run(["ffmpeg", *options.split(), "a.mov"], cwd=tmp_path, check=True)
    (recording,) = recordings(tmp_path / "a.mov")
    assert errors(recording, 5) == [0] and recording.time_source == "the camera's clock, taken as UTC"


@pytest.mark.parametrize(("recent", "said"), [(99, True), (1, False)])
def test_an_old_exiftool_that_finds_nothing_is_named(tmp_path, with_exiftool, monkeypatch, recent, said):
    monkeypatch.setattr("rdd.survey.gps.exiftool.RECENT_VERSION", recent)
    assert any("a newer ExifTool may" in note for note in recordings(blank_video(tmp_path / "a.mp4"))[0].notes) == said


def test_a_namesake_that_is_no_track_costs_a_note_only(tmp_path):
    (tmp_path / "a.csv").write_text("my notes")
    assert recordings(blank_video(tmp_path / "a.mp4"))[0].notes[0].startswith("a.csv is not GPX")


def with_novatek_gps(path, seconds, duration=8):
    """Records in the media data, as Novatek cameras write them."""

    def record(second):
        longitude, latitude = (100 * int(angle) + 60 * (angle % 1) for angle in position(10 * second))
        fix = struct.pack("<6I4s4f", 7, 0, second, 25, 3, 14, b"ANE", latitude, longitude, 19.4, 60)
        return (struct.pack(">I8s36x", 0x8000, b"freeGPS ") + fix).ljust(0x8000, b"\0")

    content, records = (
        blank_video(path, duration, created=LOCAL_TIME).read_bytes(),
        b"".join(map(record, seconds)) + bytes(0x8000),
    )
    at = content.rindex(b"mdat") - 4
    path.write_bytes(content[:at] + struct.pack(">I", len(content) - at + len(records)) + content[at + 4 :] + records)
    return path


@pytest.mark.parametrize("lock", [0, 4])
def test_novatek_gps_is_read_and_a_late_lock_is_not_placed_early(tmp_path, with_exiftool, lock):
    (recording,) = recordings(with_novatek_gps(tmp_path / "-a $Straße 道路.mp4", range(lock, 8)))
    assert recording.span[0] == T0 and recording.position_source == "dash-cam GPS in the video"
    early, late = errors(recording, 2, 6)
    assert (early is None) == bool(lock) and late <= 1


def test_a_dash_cams_time_lapse_asks_for_its_factor(tmp_path, with_exiftool):
    video = with_novatek_gps(tmp_path / "a.mp4", range(21), duration=2)
    (recording,) = recordings(video)
    assert recording.position_source == "none" and "give --time-lapse 10" in recording.notes[0]
    (recording,) = recordings(video, time_lapse=10)
    assert metres_off(recording.moment(recording.clips[0], 1.5)[1], 150) < 1


def test_without_exiftool_one_line_says_to_install_it(tmp_path):
    videos = [with_novatek_gps(tmp_path / name, range(8)) for name in ("a.mp4", "b.mp4")]
    assert sum("ExifTool" in note for recording in recordings(videos) for note in recording.notes) == 1


def test_the_real_viofo_stream(field, with_exiftool):
    (recording,) = recordings(field / "cameras/viofo.TS")
    time, place = recording.moment(recording.clips[0], 5)
    assert time == 1616081979 and (place.latitude, place.longitude) == pytest.approx((50.0005, 30.0005), abs=2e-5)
