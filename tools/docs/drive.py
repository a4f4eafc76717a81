"""A generated drive down a drawn street: a video and its GPS track, for the manual's pictures and its tests."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import numpy as np

from rdd.survey.app.example.scenes import HEIGHT, WIDTH, Damage, Scene

START = datetime(2025, 4, 15, 9, tzinfo=UTC)
SPEED, FRAME_RATE, METRES_A_DEGREE = 10, 10, 111_000
ORIGIN = np.array([-30.0, 0.0])  # in the open sea, like the app's example town
DAMAGE = [
    Damage("D40", 0.5, 14.0, 0.8, 0.8),
    Damage("D20", -1.55, 13.7, 1.6, 3.0),
    Damage("D10", -0.6, 18.2, 2.4, 0.5),
    Damage("D40", -0.6, 31.0, 0.9, 0.9),
]


def write_drive(folder: Path, seconds: int, days_later: int = 0) -> np.ndarray:
    """Writes drive.mp4 and drive.gpx, and returns the track's longitudes and latitudes."""
    folder.mkdir(parents=True, exist_ok=True)
    scene, start = Scene(SPEED * seconds, DAMAGE), START + timedelta(days_later)
    with av.open(str(folder / "drive.mp4"), "w") as video:
        video.metadata["creation_time"] = start.isoformat()
        stream = video.add_stream("libx264", FRAME_RATE, {"preset": "ultrafast"}, width=WIDTH, height=HEIGHT)
        for along in np.arange(0, SPEED * seconds, SPEED / FRAME_RATE):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(scene.picture(along), "bgr24")))
        video.mux(stream.encode())
    headings = np.radians(70 + 25 * np.sin(np.arange(seconds + 1) / 4))
    steps = SPEED * np.column_stack([np.sin(headings), np.cos(headings)])
    places = (ORIGIN + steps.cumsum(axis=0) / METRES_A_DEGREE).round(7)
    times = [(start + timedelta(seconds=second)).isoformat() for second in range(seconds + 1)]
    points = "".join(
        f'<trkpt lon="{longitude}" lat="{latitude}"><time>{time}</time></trkpt>'
        for time, (longitude, latitude) in zip(times, places, strict=True)
    )
    (folder / "drive.gpx").write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>\n')
    return places
