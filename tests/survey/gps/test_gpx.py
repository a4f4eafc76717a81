import time

import pytest

from rdd.errors import UserError
from rdd.survey.gps.gpx import read_gpx
from survey.simulation import START


def gpx_file(folder, points, encoding="UTF-8"):
    head = f'<?xml version="1.0" encoding="{encoding}"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    (folder / "a.gpx").write_text(f"{head}<trk><name>Straße</name><trkseg>{points}</trkseg></trk></gpx>", encoding)
    return folder / "a.gpx"


def point(stamp="2025-03-14T07:00:00Z", more=""):
    return f'<trkpt lat="50.5" lon="-14.25"><time>{stamp}</time>{more}</trkpt>'


@pytest.fixture
def in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("stamp", ["2025-03-14T07:00:00.000Z", "2025-03-14T07:00:00", "2025-03-14T03:30:00-03:30"])
def test_times_do_not_depend_on_the_computers_zone(tmp_path, in_tokyo, stamp):
    assert read_gpx(gpx_file(tmp_path, point(stamp))) == [(START.timestamp(), 50.5, -14.25)]


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_the_declared_encoding_is_used(tmp_path, encoding):
    assert len(read_gpx(gpx_file(tmp_path, point(), encoding))) == 1


def test_points_without_a_fix_or_a_time_are_left_out(tmp_path):
    assert len(read_gpx(gpx_file(tmp_path, point(more="<fix>none</fix>") + point("") + point()))) == 1


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ("", "no track points"),
        (point("14/03/25"), "no times"),
        ("<trkpt", "not valid"),
        ('<trkpt lat="5,1"/>', "not valid"),
    ],
)
def test_a_useless_file_is_named_with_the_cause(tmp_path, points, cause):
    with pytest.raises(UserError, match=rf"a\.gpx (is|has) {cause}"):
        read_gpx(gpx_file(tmp_path, points))
