import json
from types import SimpleNamespace

import numpy as np
import pytest

from rdd.cli import main
from rdd.cli import survey as survey_command
from survey import painted, simulation


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command on a short drive over one pothole, and gives its exit status and output."""
    road = simulation.Road(30)
    painted.paint(road, painted.POTHOLE, 0, 10)
    painted.film(tmp_path / "a.mp4", road, [index / 15 for index in range(30)], [(0, 10)])
    painted.log(tmp_path / "a.gpx", range(3), [(0, 10)])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(survey_command, "load_detector", lambda *options: painted.detector())

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main(["survey", "a.mp4", "--gpx", "a.gpx", "--out", "out", *args])
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_survey_prints_its_findings_and_the_time_it_used(run, tmp_path):
    status, out, err = run("--start", "2025-03-14T08:00:00+01:00")
    assert status == 0 and "Defects: 1 (D40 1)" in out and "score 8.0, moderate" in out
    assert "2025-03-14T07:00:00Z, from --start" in err
    assert len(json.loads((tmp_path / "out/defects.geojson").read_bytes())["features"]) == 1


def test_a_skipped_file_gives_status_1(run, tmp_path):
    (tmp_path / "b.mp4").touch()
    status, out, err = run("b.mp4")
    assert status == 1 and "Defects: 1" in out and "Skipped: b.mp4" in err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--offset", "-3600"], "ends 59 min 58 s before the track starts"),
        (["--start", "14/03/2025"], "is not a date and time"),
        (["--start", "2025-03-14T07:00", "--offset", "1"], "give one of them"),
        (["--spacing", "0"], "--spacing is 0"),
        (["--offset", "nan"], "--offset is nan"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, tmp_path, args, message):
    status, out, err = run(*args)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_gets_a_hint(run, monkeypatch):
    monkeypatch.setattr(survey_command, "find_spec", lambda name: name != "pyproj")
    status, _, err = run()
    assert status == 2 and 'needs pyproj: run `pip install ".[survey]"`' in err


@pytest.mark.parametrize(("args", "frame_side"), [([], 64), (["--large", "tile", "--tta"], 320)])
def test_tta_and_large_reach_the_predictor_and_only_frames_are_shrunk(tmp_path, monkeypatch, args, frame_side):
    asked, sources = {}, []

    def predict(given):
        return (sources.append(source) or painted.find_surface(np.zeros((8, 8, 3), np.uint8)) for source in given)

    def predictor(model, **options):
        asked.update(options)
        loaded = SimpleNamespace(predict=predict, classes=("D00",), img_size=64, score_thr=0.3, has_surface=True)
        return SimpleNamespace(**vars(loaded), with_score_thr=lambda score_thr: loaded)

    monkeypatch.setattr("rdd.predictor.Predictor", predictor)
    painted.film(tmp_path / "a.mp4", simulation.Road(5), [0, 0.05], [(0, 10)])
    photo = painted.save_photo(tmp_path / "a.jpg")
    with pytest.raises(SystemExit, match="0"):
        main(["survey", str(tmp_path), "--out", str(tmp_path / "out"), *args])
    assert (asked["tta"], asked["large"]) == ((True, "tile") if args else (False, None))
    assert sources[0].shape[1] == frame_side and sources[-1] == photo


def test_a_model_without_a_surface_head_is_helped_by_the_bundled_one(monkeypatch):
    def predictor(model=None, **options):
        find = painted.find_paint if model else painted.find_surface
        loaded = SimpleNamespace(predict=lambda given: map(find, given), classes=painted.CLASSES, img_size=64)
        return SimpleNamespace(**vars(loaded), score_thr=0.3, has_surface=not model, with_score_thr=lambda _: loaded)

    monkeypatch.setattr("rdd.predictor.Predictor", predictor)
    options = dict.fromkeys(("score_thr", "img_size", "large")) | {"tta": False}
    detector = survey_command.load_detector("rdd_yolo_mobile", options, "cpu", [])
    road = simulation.Road(30)
    painted.paint(road, painted.CRACK, 0, 5)
    cracked, sound = detector.predict_all(simulation.Camera().shoot(road, along) for along in (0, 10))
    assert (cracked.names, sound.names) == (
        ["D00"],
        [],
    ) and cracked.surface.cracked_share > 0 == sound.surface.cracked_share
