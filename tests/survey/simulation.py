"""A drive with known truth, for the survey's tests and benchmarks: a flat road, a pinhole camera and a GPS track."""

from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction

import av
import cv2
import numpy as np
from pyproj import Geod

GEOD = Geod(ellps="WGS84")
START = datetime(2025, 3, 14, 7, tzinfo=UTC)
ORIGIN = (14.42, 50.08)
ROAD_WIDTH = 8
VIEW_METRES = 40
ASPHALT = 140


class Road:
    """A straight road's surface from above. Positions are metres right of its middle, and metres along it."""

    def __init__(self, length, resolution=25, grain=8):
        self.resolution, width = resolution, ROAD_WIDTH * resolution
        random = np.random.default_rng(0)
        noise = cv2.GaussianBlur(random.normal(size=(37 * resolution, width)).astype(np.float32), None, 0.8)
        stains = cv2.resize(random.normal(size=(74, 2 * ROAD_WIDTH)), noise.shape[::-1], interpolation=cv2.INTER_CUBIC)
        tile = (ASPHALT + grain * (noise / noise.std() + 0.25 * stains)).clip(0, 255).astype(np.uint8)
        self.surface = cv2.cvtColor(
            np.resize(tile, (int(length + 2 * VIEW_METRES) * resolution, width)), cv2.COLOR_GRAY2BGR
        )

    def area(self, left, near, right, far):
        """The pixels of a rectangle, to be painted on, with the far side on top."""
        x1, x2 = (round((x + ROAD_WIDTH / 2) * self.resolution) for x in (left, right))
        y1, y2 = (round((y + VIEW_METRES) * self.resolution) for y in (near, far))
        return self.surface[y1:y2, x1:x2][::-1]


@dataclass(frozen=True)
class Camera:
    """It looks `pitch` degrees down, from `height` metres."""

    size: tuple[int, int] = (320, 180)
    height: float = 1.8
    pitch: float = 20
    field_of_view: float = 60
    backward: bool = False

    def homography(self, nod=0.0):
        """From metres right of and ahead of the camera to pixels."""
        focal = self.size[0] / 2 / np.tan(np.radians(self.field_of_view / 2))
        sine, cosine = np.sin(np.radians(self.pitch + nod)), np.cos(np.radians(self.pitch + nod))
        pose = np.array([[1, 0, 0], [0, -sine, self.height * cosine], [0, cosine, self.height * sine]])
        turn = np.diag([-1, -1, 1] if self.backward else [1, 1, 1])
        return np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]]) @ pose @ turn

    def shoot(self, road, along, nod=0.0):
        behind = VIEW_METRES if self.backward else 5
        first = int((along - behind + VIEW_METRES) * road.resolution)
        window = road.surface[first : first + (VIEW_METRES + 5) * road.resolution]
        step = 1 / road.resolution
        to_metres = np.array([[step, 0, -ROAD_WIDTH / 2], [0, step, first * step - VIEW_METRES - along], [0, 0, 1]])
        homography = self.homography(nod)
        picture = cv2.warpPerspective(window, homography @ to_metres, self.size, borderValue=(95, 125, 110))
        _, y, depth = homography @ [0, -1e6 if self.backward else 1e6, 1]
        picture[: max(0, int(y / depth) + 2)] = (220, 200, 180)  # the sky
        return picture

    def box(self, left, near, right, far, along, nod=0.0):
        """Where a rectangle on the road is in the picture taken at `along`."""
        corners = np.array([[x, max(y - along, 0.5), 1] for x in (left, right) for y in (near, far)])
        projected = corners @ self.homography(nod).T
        pixels = projected[:, :2] / projected[:, 2:]
        return np.r_[pixels.min(axis=0), pixels.max(axis=0)].clip(0, self.size * 2)


def distances(times, speeds):
    """Metres driven at each time. `speeds` has pairs of a time and the speed then, in m/s."""
    fine = np.arange(0, np.max(times) + 0.01, 0.001)
    return np.interp(times, fine, np.r_[0, np.interp(fine[1:], *np.transpose(speeds)).cumsum() * 0.001])


def position(along, origin=ORIGIN, bearing=60, radius=np.inf):
    """Longitude and latitude. On the map the road may bend, with a `radius` in metres."""
    turn = along / radius
    chord = along * np.sinc(turn / 2 / np.pi)
    return GEOD.fwd(*origin, bearing + np.degrees(turn / 2), chord)[:2]


def displace(place, east, north):
    return GEOD.fwd(*place, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]


def metres_between(first, second):
    return GEOD.inv(*first, *second)[2]


def gps_noise(count, seed, drift=1.5, jitter=0.7):
    """Metres east and north at one fix a second: a drift that forgets in 20 s, and a jitter."""
    random, memory = np.random.default_rng(seed), np.exp(-1 / 20)
    errors = [random.normal(0, drift, 2)]
    for _ in range(count - 1):
        errors.append(memory * errors[-1] + random.normal(0, drift * np.sqrt(1 - memory**2), 2))
    return errors + random.normal(0, jitter, (count, 2))


def write_gpx(path, times, places):
    """`times` count from START."""
    stamps = [datetime.fromtimestamp(START.timestamp() + time, UTC).isoformat() for time in times]
    points = "\n".join(
        f'<trkpt lat="{latitude:.8f}" lon="{longitude:.8f}"><time>{stamp}</time></trkpt>'
        for stamp, (longitude, latitude) in zip(stamps, places, strict=True)
    )
    head = '<gpx version="1.1" creator="simulation" xmlns="http://www.topografix.com/GPX/1/1">'
    path.write_text(f"{head}<trk><trkseg>\n{points}\n</trkseg></trk></gpx>\n")
    return path


def nmea_sentence(second, place):
    """RMC, without a lock where there is no place."""
    fix = "V,,,,"
    if place:
        longitude, latitude = (100 * int(abs(angle)) + 60 * (abs(angle) % 1) for angle in place)
        fix = f"A,{latitude:010.5f},{'NS'[place[1] < 0]},{longitude:011.5f},{'EW'[place[0] < 0]}"
    moment = datetime.fromtimestamp(START.timestamp() + second, UTC)
    body = f"GPRMC,{moment:%H%M%S}.00,{fix},19.4,,{moment:%d%m%y},,,A"
    return f"${body}*{np.bitwise_xor.reduce(list(body.encode())):02X}\n"


def write_video(path, times, pictures, created=START, options=None, tags=None, codec="libx264"):
    """With each picture at its time."""
    with av.open(str(path), "w", options={"movflags": "faststart" + "+use_metadata_tags" * bool(tags)}) as container:
        container.metadata.update(tags or {})
        if created:
            container.metadata["creation_time"] = created.isoformat()
        stream = container.add_stream(codec, 30, options=options or {"preset": "ultrafast", "g": "30"})
        stream.codec_context.time_base = unit = Fraction(1, 30000)
        for time, picture in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), "yuv420p")
            if time == times[0]:
                stream.width, stream.height = frame.width, frame.height
            frame.pts, frame.time_base = round(time / unit), unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
