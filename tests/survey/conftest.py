import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rdd.cli import main
from rdd.survey.gps import exiftool
from survey import painted, simulation


@pytest.fixture(autouse=True)
def without_exiftool(request, monkeypatch):
    """It takes a fifth of a second to find nothing in a clip."""
    if "with_exiftool" not in request.fixturenames:
        monkeypatch.setattr(exiftool, "find_exiftool", lambda: None)


@pytest.fixture
def with_exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not installed")


@pytest.fixture(scope="session")
def field():
    folder = Path(__file__).resolve().parents[3] / "shared/data/field"
    if not folder.is_dir():
        pytest.skip("the real footage in ../shared/data/field is absent")
    return folder


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    """Changing speed, a stop in front of a pothole, GPS noise and a gap. The track runs on after the video."""
    folder = tmp_path_factory.mktemp("drive")
    speeds, gap = [(0, 6), (4, 10), (8, 0), (22, 0), (26, 10), (50, 10)], (30, 36)
    road = simulation.Road(250)
    defects = [(painted.POTHOLE, x, 15) for x in (-0.9, 0.2)] + [(painted.POTHOLE, 0, near) for near in (30, 57, 150)]
    defects += [(painted.CRACK, -0.3, near) for near in (22, 70, 77, 140)]
    for defect in defects:
        painted.paint(road, *defect)
    # A camera at a variable frame rate, which slows while nothing moves.
    times = np.r_[np.arange(0, 9, 1 / 15), np.arange(9, 21, 0.5), np.arange(21, 42, 1 / 15)]
    seconds = np.r_[0 : gap[0] + 1, gap[1] : 51]
    noise = simulation.gps_noise(len(seconds), seed=1, drift=1)
    places = map(simulation.position, simulation.distances(seconds, speeds))
    gpx = simulation.write_gpx(folder / "drive.gpx", seconds, map(simulation.displace, places, *noise.T))
    video = painted.film(folder / "drive.mp4", road, times, speeds)
    results = painted.survey([video], folder / "out", gpx, max_gap=5)
    return SimpleNamespace(video=video, gpx=gpx, out=folder / "out", results=results, speeds=speeds, gap=gap)


@pytest.fixture
def rdd(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path` with the paint finder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rdd.cli.survey.load_detector", lambda *options: painted.detector())

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, " ".join(" ".join(capsys.readouterr()).split())

    return run
