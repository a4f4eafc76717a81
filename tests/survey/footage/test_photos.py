from datetime import timedelta

import pytest

from rdd.errors import UserError
from survey.painted import recordings, save_photo
from survey.simulation import START, metres_between, position, write_gpx

T0 = START.timestamp()


def metres_along(photo):
    return photo.place and round(metres_between(position(0), (photo.place.longitude, photo.place.latitude)))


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


def four_photos(folder, fix=lambda second: second, zone="+00:00", clock_error=0, stamped=True):
    """At 10, 20, 30 and 40 s. `fix` gives the second of the fix that a photo is tagged with."""
    for second in (10, 20, 30, 40):
        taken, stamp = (
            f"{START + timedelta(seconds=s):%Y:%m:%d %H:%M:%S}" for s in (second + clock_error, fix(second))
        )
        save_photo(folder / f"{second}.jpg", None, position(10 * fix(second)), taken, zone, stamped and stamp)
    return folder


@pytest.mark.parametrize("zone", ["+00:00", None])
@pytest.mark.parametrize("age", [6, 45, 360])
def test_a_stale_geotag_gives_neither_time_nor_place(tmp_path, gpx, zone, age):
    four_photos(tmp_path, lambda second: second - age * (second == 20), zone)
    assert [metres_along(photo) for photo in recordings(tmp_path)[0].photos] == [100, None, 300, 400]
    (recording,) = recordings(tmp_path, gpx)
    assert [metres_along(photo) for photo in recording.photos] == [100, 200, 300, 400] and "stale" in recording.notes[0]


def test_one_old_fix_on_every_photo_does_not_set_a_clock_that_states_its_zone(tmp_path, gpx):
    (recording,) = recordings(four_photos(tmp_path, lambda second: -300), gpx)
    assert [metres_along(photo) for photo in recording.photos] == [100, 200, 300, 400]


@pytest.mark.parametrize("clock_error", [-50, 50])
def test_fresh_stamps_set_any_clock(tmp_path, gpx, clock_error):
    (recording,) = recordings(four_photos(tmp_path, clock_error=clock_error), gpx)
    assert recording.span == (T0 + 10, T0 + 40) and "disagree by 50.0 s" in recording.notes[0]


def test_photos_without_a_zone_are_not_placed_by_a_guess_on_a_track_of_hours(tmp_path):
    track = write_gpx(tmp_path / "day.gpx", range(-4000, 60, 2), (position(10 * s) for s in range(-4000, 60, 2)))
    for second in (10, 20):
        save_photo(tmp_path / f"bare/{second}.jpg", taken=f"2025:03:14 07:00:{second}")
    with pytest.raises(UserError, match=r"no time zone.*--offset 0 for UTC, --offset -3600 for UTC\+1"):
        recordings(tmp_path / "bare", track)
    for offset, expected in ((0, [100, 200]), (-3600, [35900, 35800])):
        assert list(map(metres_along, recordings(tmp_path / "bare", track, offset=offset)[0].photos)) == expected
    (recording,) = recordings(four_photos(tmp_path / "tagged", zone=None, stamped=False), track)
    assert recording.position_source == "day.gpx"


def test_geotags_beat_a_track_that_disagrees_unless_they_are_stuck(tmp_path, gpx):
    (recording,) = recordings(four_photos(tmp_path / "late", clock_error=15, stamped=False), gpx)
    assert [metres_along(photo) for photo in recording.photos] == [100, 200, 300, 400]
    assert "track.gpx was not used: it disagrees with the photos' geotags by 150 m" in recording.notes[0]
    (recording,) = recordings(four_photos(tmp_path / "stuck", lambda second: 0, stamped=False), gpx)
    assert [metres_along(photo) for photo in recording.photos] == [100, 200, 300, 400] and "stuck" in recording.notes[0]


@pytest.mark.parametrize(
    "description",
    [
        'e:GPSLatitude="33,27.0S" e:GPSLongitude="70,39,0W">',
        'd:GpsLatitude="-33.45" d:GpsLongtitude="-70.65">',
        "><e:GPSLatitude>33.45</e:GPSLatitude><e:GPSLatitudeRef>S</e:GPSLatitudeRef>"
        "<e:GPSLongitude>70,39W</e:GPSLongitude>",
    ],
)
def test_a_position_in_xmp_alone(tmp_path, description):
    spaces = 'xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:d="http://www.dji.com/drone-dji/1.0/"'
    rdf = f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description {spaces} {description}'
    save_photo(tmp_path / "a.jpg", xmp=f"{rdf}</rdf:Description></rdf:RDF>")
    save_photo(tmp_path / "b.jpg", xmp="<broken")
    first, second = recordings(tmp_path)[0].photos
    assert (first.place.longitude, first.place.latitude, second.place) == (-70.65, -33.45, None)
