"""Drives over painted defects, and a detector that finds them by their colour."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from rdd.detections import Detections
from rdd.io.images import read_image
from rdd.surface import Surface
from rdd.survey.footage.reading import read_footage
from rdd.survey.intake import Intake
from rdd.survey.run import Additions, update_survey
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.settings import SurveySettings
from survey import simulation

CLASSES = ("D00", "D40")
CRACK, POTHOLE = 0, 1
CHANNELS = {CRACK: 0, POTHOLE: 2}
SKY, VERGE = (220, 200, 180), (95, 125, 110)


def paint(road, label, left, near, width=0.7, length=1.0):
    """A blue or red patch, mottled as real damage is."""
    area = road.area(left, near, left + width, near + length)
    mottle = np.random.default_rng(round(100 * (near + left) + 1000)).integers(0, 90, (6, 5), np.uint8)
    area[:] = cv2.resize(mottle, area.shape[1::-1], interpolation=cv2.INTER_NEAREST)[..., None]
    area[..., CHANNELS[label]] += 150


def find_paint(pixels):
    boxes, labels = [], []
    for label, channel in CHANNELS.items():
        painted = cv2.subtract(pixels[..., channel], pixels[..., 1]) > 75
        for x, y, width, height, area in cv2.connectedComponentsWithStats(painted.astype(np.uint8))[2][1:]:
            if area >= 30:
                boxes.append([x, y, x + width, y + height])
                labels.append(label)
    boxes = np.array(boxes, float).reshape(-1, 4)
    return Detections(boxes, np.array(labels, int), 0.4 + 0.5 * boxes[:, 3] / len(pixels), CLASSES)


def find_surface(pixels):
    """All but the simulation's sky and verge is road, and blue paint is cracked."""
    cells = [-(-side // 4) for side in pixels.shape[1::-1]]
    beside = [cv2.inRange(pixels, np.subtract(colour, 6), np.add(colour, 6)) for colour in (SKY, VERGE)]
    cracked = cv2.subtract(pixels[..., 0], pixels[..., 1]) > 75
    planes = (np.float32(plane) for plane in ((beside[0] | beside[1]) == 0, cracked))
    surface = Surface(*(cv2.resize(plane, cells, interpolation=cv2.INTER_AREA) for plane in planes))
    return Detections(np.zeros((0, 4)), np.zeros(0, int), None, CLASSES, surface=surface)


def detector(find=find_paint, classes=CLASSES, surface=find_surface):
    def over(function):
        return lambda sources: (function(read_image(s).pixels if isinstance(s, Path) else s) for s in sources)

    return DefectFinder(over(find), over(surface), classes, 640, "paint finder")


def survey(sources, out, gpx=None, using=None, spacing=3, since=None, stretch_length=None, **options):
    """At twice the default spacing, which is harder to follow and quicker."""
    intake = Intake(
        sources, [gpx] if gpx else [], SurveySettings(spacing=spacing, **options), lambda: using or detector()
    )
    return update_survey(out, Additions(intake, since=since, stretch_length=stretch_length)).results


def recordings(sources, *tracks, **options):
    return read_footage(
        sources if isinstance(sources, list) else [sources], tracks, SurveySettings(**options)
    ).recordings


def metres_off(place, along):
    """From where the simulated road is after so many metres, or None without a place."""
    return place and simulation.metres_between((place.longitude, place.latitude), simulation.position(along))


def properties(features):
    return [feature["properties"] for feature in features]


def film(path, road, times, speeds, camera=None, **options):
    camera = camera or simulation.Camera()
    pictures = (camera.shoot(road, along) for along in simulation.distances(times, speeds))
    return simulation.write_video(path, np.subtract(times, times[0]), pictures, **options)


def log(path, times, speeds):
    return simulation.write_gpx(path, times, map(simulation.position, simulation.distances(times, speeds)))


def blank_video(path, seconds=2, **options):
    return simulation.write_video(
        path, np.arange(0, seconds, 0.1), [np.zeros((32, 32, 3), np.uint8)] * round(10 * seconds), **options
    )


def save_photo(path, pixels=None, place=None, taken=None, zone=None, gps_time=None, xmp=""):
    """`taken` and `gps_time` are as in EXIF: 2025:03:14 07:00:00."""
    exif = Image.Exif()
    exif[IFD.Exif] = {
        tag: text for tag, text in {Base.DateTimeOriginal: taken, Base.OffsetTimeOriginal: zone}.items() if text
    }
    gps = {}
    if place:
        longitude, latitude = ((abs(angle) // 1, abs(angle) * 60 % 60 // 1, abs(angle) * 3600 % 60) for angle in place)
        gps = {GPS.GPSLongitude: longitude, GPS.GPSLongitudeRef: "EW"[place[0] < 0]}
        gps |= {GPS.GPSLatitude: latitude, GPS.GPSLatitudeRef: "NS"[place[1] < 0]}
    if gps_time:
        gps |= {GPS.GPSDateStamp: gps_time[:10], GPS.GPSTimeStamp: tuple(map(float, gps_time[11:].split(":")))}
    exif[IFD.GPSInfo] = gps
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.new("RGB", (32, 32)) if pixels is None else Image.fromarray(pixels[..., ::-1])
    picture.save(path, exif=exif, quality=90, xmp=xmp.encode())
    return path
