import struct
import time
from functools import reduce
from operator import xor

import pytest

from rdd.errors import UserError
from rdd.survey.gps.formats import read_log
from survey.simulation import START, nmea_sentence

T0 = START.timestamp()
ROWS = [(T0 + second, 50.5 + second / 1000, -14.25) for second in range(3)]


def rows_in(folder, content, name="track.log"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [tuple(round(value, 6) for value in row) for row in read_log(folder / name).rows]


def gpx_file(folder, points, encoding="UTF-8"):
    head = f'<?xml version="1.0" encoding="{encoding}"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    (folder / "a.gpx").write_text(f"{head}<trk><name>Straße</name><trkseg>{points}</trkseg></trk></gpx>", encoding)
    return folder / "a.gpx"


def point(stamp="2025-03-14T07:00:00Z", more=""):
    return f'<trkpt lat="50.5" lon="-14.25"><time>{stamp}</time>{more}</trkpt>'


@pytest.fixture
def in_tokyo(monkeypatch):
    set_zone = getattr(time, "tzset", lambda: None)  # Windows keeps its own zone
    monkeypatch.setenv("TZ", "JST-9")
    set_zone()
    yield
    monkeypatch.undo()
    set_zone()


@pytest.mark.parametrize("stamp", ["2025-03-14T07:00:00.000Z", "2025-03-14T07:00:00", "2025-03-14T03:30:00-03:30"])
def test_times_do_not_depend_on_the_computers_zone(tmp_path, in_tokyo, stamp):
    log = read_log(gpx_file(tmp_path, point(stamp)))
    assert log.rows == ROWS[:1] and any("taken as UTC" in note for note in log.notes) == stamp.endswith("00:00")


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_the_declared_encoding_is_used(tmp_path, encoding):
    assert read_log(gpx_file(tmp_path, point(), encoding)).rows == ROWS[:1]


@pytest.mark.parametrize(
    "bad", [point(more="<fix>none</fix>"), point(""), point("noon"), "<trkpt/>", point().replace("50.5", "north")]
)
def test_one_bad_point_does_not_cost_the_file(tmp_path, bad):
    assert read_log(gpx_file(tmp_path, bad + point(more="<ele>high</ele>"))).rows == ROWS[:1]


def test_a_gpx_file_that_is_cut_short_gives_what_it_has(tmp_path):
    path = gpx_file(tmp_path, point() * 3)
    path.write_bytes(path.read_bytes()[:-60])
    assert read_log(path).rows == ROWS[:1] * 2 and "cut short" in read_log(path).notes[-1]


def test_tcx(tmp_path):
    angles = "<LatitudeDegrees>{}</LatitudeDegrees><LongitudeDegrees>-14.25</LongitudeDegrees>"
    points = [f"<Time>2025-03-14T07:00:0{n}Z</Time><Position>{angles.format(ROWS[n][1])}</Position>" for n in range(3)]
    track = "".join(f"<Trackpoint>{inside}</Trackpoint>" for inside in ["<Time>2025-03-14T06:59:59Z</Time>", *points])
    root = '<TrainingCenterDatabase xmlns="http://www.garmin.com/xmlschemas/TrainingCenterDatabase/v2">'
    # Strava's files begin with spaces.
    assert rows_in(tmp_path, f'   <?xml version="1.0"?>{root}<Track>{track}</Track></TrainingCenterDatabase>') == ROWS


@pytest.mark.parametrize("cut", [0, 5])
def test_fit_even_if_the_device_died(tmp_path, cut):
    records = [(int(T0), 2**31 - 1, 2**31 - 1)]  # before the lock
    records += [(int(at), round(north * 2**31 / 180), round(east * 2**31 / 180)) for at, north, east in ROWS]
    body = struct.pack("<BxxHB9B", 0x40, 20, 3, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85)
    body += b"".join(struct.pack("<xIii", at - 631_065_600, *angles) for at, *angles in records)
    content = struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body + bytes(2)
    assert rows_in(tmp_path, content[: len(content) - cut]) == ROWS[: 2 if cut else 3]


def fit_file(*messages):
    """Each message is its number, and its fields by number."""
    body = b""
    for number, fields in messages:
        kinds = {field: 0x85 if number in (20, 160) and field < 3 else 0x86 for field in fields}
        body += struct.pack("<BxxHB", 0x40, number, len(fields)) + b"".join(bytes([f, 4, k]) for f, k in kinds.items())
        body += b"\0" + b"".join(struct.pack("<i", value) for value in fields.values())
    return struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body + bytes(2)


@pytest.mark.parametrize("dated_by", ["its own UTC", "a correlation", "a correlation, for records"])
def test_a_cameras_fit_file_counts_from_switching_on(tmp_path, dated_by):
    start, messages = int(T0) - 631_065_600, []
    for second, (_, *place) in enumerate(ROWS):
        north, east = (round(angle * 2**31 / 180) for angle in place)
        utc = {6: start + second} if "UTC" in dated_by else {}
        fix = (160, {253: 60 + second, 0: 250, 1: north, 2: east} | utc)
        messages.append((20, {253: 60 + second, 0: north, 1: east}) if "records" in dated_by else fix)
    if "correlation" in dated_by:
        messages.append((162, {253: start + 5, 1: 65, 5: 0 if "records" in dated_by else 250}))
    assert rows_in(tmp_path, fit_file(*messages)) == ROWS


def checked(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


@pytest.mark.parametrize(
    "sentence",
    [
        "GNGGA,{time},{place},{quality},09,0.9,+412.0,M,48.0,M,,",
        "GPGLL,{place},{time},{status},A",
        "GNGNS,{time},{place},{status}N,09,0.9,412.0,48.0,,",
    ],
)
@pytest.mark.parametrize("date", ["GPZDA,000000.00,14,03,2025,00,00", "GPRMC,000000.00,V,,,,,,,140325,,,N"])
@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_other_sentences_take_the_nearest_date_across_midnight(tmp_path, sentence, date, encoding):
    no_lock = {"quality": 0, "status": "N" if "GNS" in sentence else "V"}
    lines = [
        sentence.format(time=time, place="5030.0,N,01415.0,W", **lock)
        for time, lock in (("235958", no_lock), *((t, {"quality": 1, "status": "A"}) for t in ("235959", "000001.50")))
    ]
    text = "".join(f"NMEA,{checked(line)},1741910400000\r\n" for line in (*lines[:2], date, lines[2]))
    midnight = T0 - 7 * 3600
    expected = [(midnight - 2, 0, 0), (midnight - 1, 50.5, -14.25), (midnight + 1.5, 50.5, -14.25)]
    assert rows_in(tmp_path, text.encode(encoding)) == expected


def test_subtitles_of_a_flights_second_file_count_from_its_own_start(tmp_path):
    cue = "1\n00:15:04,904 --> 00:15:05,905\nGPS(39.906217,116.391305,69.800) BAROMETER(91.2)\n\n"
    assert rows_in(tmp_path, cue) == [(0, 39.906217, 116.391305)]


def test_nmea_with_stamps_binary_messages_and_a_wrong_checksum(tmp_path):
    first, second, third = (nmea_sentence(at - T0, (east, north)).encode() for at, north, east in ROWS)
    content = b"\xb5b\xff" + first + second.replace(b"5030", b"6030") + b"[1741935601000]" + second + third + first[:30]
    assert rows_in(tmp_path, content) == ROWS
    assert rows_in(tmp_path, b"".join(line[:-3] + b"00\n" for line in (first, second, third))) == ROWS


@pytest.mark.parametrize(
    "cue",
    [
        "<font>FrameCnt: 1\n2025-03-14 08:00:00.000\n[iso: 100] [latitude: 50.500000] [longitude: -14.250000]</font>",
        "[latitude : 50.5] [longtitude : -14.25] [altitude: 90.0]",
        "HOME(-14.0000,50.0000) 2025.03.14 08:00:00\nGPS(-14.2500,50.5000,16) BAROMETER:1.9",
        "F/2.8, SS 320, GPS (-14.2500, 50.5000, 19), D 23.27m",
        "GPS(50.5000,-14.2500,0.0M) BAROMETER:0.3M",
        "F/6.3, SS 60, RTK (-14.250000, 50.500000, 28), HOME (-14.000000, 50.000000, 103.55m), D 75.36m",
        "[Longitude: -14.25] [Latitude: 50.5]",
    ],
)
def test_dji_subtitles(tmp_path, cue):
    assert rows_in(tmp_path, f"1\n00:00:01,500 --> 00:00:02,000\n{cue}\n\n") == [(1.5, 50.5, -14.25)]
    assert rows_in(tmp_path, f"1\r00:00:01,500 --> 00:00:02,000\r{cue}\r\r") == [(1.5, 50.5, -14.25)]


@pytest.mark.parametrize(
    ("head", "row", "encoding"),
    [
        ("time,lat,lon", "2025-03-14T07:00:0{0}Z,50.50{0},-14.25", "utf-8"),
        ("Straße\r\n\r\nLat;Lng;Time (UTC)", "50,50{0};-14,25;14.03.2025 07:00:0{0}", "cp1252"),
        ("Latitude (°)\tLongitude (°)\tDate\tTime", "50.50{0}\t-14.25\t3/14/2025\t7:00:0{0} AM", "utf-16"),
        ("UTC DATE,UTC TIME,LATITUDE,N/S,LONGITUDE,E/W", "2025/03/14,07:00:0{0},50.50{0},N,14.25,W", "utf-8-sig"),
        ("elapsed time,timestamp_ms,gps_lat,gps_lon", "{0},174193560{0}000,50.50{0}N,14.25W", "utf-8"),
        ("local time,utc,latitude,longitude", "2025-03-14 08:00:0{0},2025-03-14 07:00:0{0},50.50{0},-14.25", "utf-8"),
        ("time,lat,lon", "2025-03-14T07:00:0{0}Z,\uff15\uff10\uff0e50{0},\u221214.25", "utf-8"),
        (
            "Time,Long term trim (%),Lat accel,Latitude (deg),Longitude (deg)",
            "174193560{0},2.{0},0.{0},50.50{0},-14.25",
            "utf-8",
        ),
        ("start time,home latitude,time,latitude,longitude", "1741930000,50,174193560{0},50.50{0},-14.25", "utf-8"),
        ("time,lat,gps lat,GPS Latitude(°),lon", "174193560{0},0,50.50{0},50.50{0}01,-14.25", "utf-8"),
        ("Time,Date,Latitude raw,Longitude raw", "07:00:0{0},2025-03-14,50.50{0},-14.25", "utf-8"),
        ("time,lat,lon", '"Mar 14, 2025 08:00:0{0} GMT+1","50,50{0}",-14.25', "utf-8"),
    ],
)
def test_tables_as_apps_and_spreadsheets_save_them(tmp_path, in_tokyo, head, row, encoding):
    lines = [head, row.format(0), "", "paused", row.format(1), row.format(2)]
    assert rows_in(tmp_path, "\r\n".join(lines).encode(encoding)) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (b"\0\0\0\x18ftypisom\xff\xfe" * 9, "is not GPX, FIT"),
        ("<gpx><rte/></gpx>", "has no point"),
        (f"<gpx>{point('14/03/25')}</gpx>", "has no point with a position and a time like"),
        ("<kml/>", "is XML, but neither"),
        ("1\n00:00:00,000 --> 00:00:01,000\nHello\n", "holds subtitles without"),
        ("1\n00:00:00,000 --> 00:00:01,000\nGPS(50.5,14.2,69.8)\n", r"has GPS\(50.5, 14.2\), where either"),
        ("<TrainingCenterDatabase><Courses><Course/></Courses></TrainingCenterDatabase>", "is a planned course"),
        (fit_file((0, {0: 6}), (20, {253: 2**30, 0: 9, 1: 9})), "is a planned course"),
        (
            "time,lat,lon,gps lon\n1741935600,50,14.1,15.1\n1741935601,50,14.2,15.2",
            "has two columns that may be the longitude, 'lon' and 'gps lon'",
        ),
        (
            "device time,gps time,lat,lon\n1741935600,1741935660,50,14\n1741935601,1741935661,50,14",
            "has two columns that may be the time",
        ),
        ("time,lat,lon\n2025-03-14T07:00:00Z,139.7,35.6", "has '139.7' as lat: give decimal degrees of at most 90"),
        ("time,lat (rad),lon (rad)\n1741935600,0.8,0.2", "has 'lat rad' in radians"),
        ("time,lat,lon,lat 2\n1741935600,50.1,14,51.1\n1741935601,50.2,14,51.2", "has two columns that may be"),
        ("lat,lon\n50,14", "has no column named time"),
        ("time,lat,lon\n03/04/2025 07:00:00,50,14", "has the date 03/04/2025, in which the day or the month"),
        ("time,lat,lon\n14/03/2025 07:00,50,14", "has the time '14/03/2025 07:00', which is not a date and time to"),
        ("time,lat,lon\n07:00:00,50,14", "has the time '07:00:00'"),
        ("time,lat,lon\n2025-03-14T07:00:00Z,5030.06,1415.00", "has '5030.06' as lat: give decimal degrees"),
    ],
)
def test_a_useless_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=rf"track\.log {cause}"):
        rows_in(tmp_path, content)


def test_a_video_given_as_a_track_is_refused_unread(tmp_path):
    with (tmp_path / "a.mp4").open("wb") as file:
        file.truncate(201_000_000)
    with pytest.raises(UserError, match="larger than the limit for a track, 200 MB"):
        read_log(tmp_path / "a.mp4")


def test_the_real_nmea_file(field):
    log = read_log(field / "cameras/mivue.NMEA")
    assert (len(log.rows), log.seconds, log.rows[0][1:], log.notes) == (7, 6, (-23, 150), [])
