"""The commands as functions, and the notebook that uses them."""

import inspect
import signal
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from PIL import Image

import rdd
from prediction_helpers import assert_same_boxes
from rdd.errors import UserError
from rdd.io.images import find_images
from training_helpers import REPOSITORY, child_config, read_json


@pytest.mark.parametrize("name", ["train", "test", "study", "compare", "export"])
def test_a_function_takes_each_option_of_its_command(name):
    options = set(inspect.signature(import_module(f"rdd.cli.{name}").command).parameters)
    options = {option.removesuffix("_network") for option in options} - {"local_rank", "tensorboard"}
    assert options == set(inspect.signature(getattr(rdd, name)).parameters)


def test_the_functions_cost_nothing_to_import():
    program = "import sys, rdd; rdd.train; print({'torch', 'numpy', 'typer'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.slow
def test_ctrl_c_saves_and_ends_only_the_call(tmp_path, tiny_config, finished_run):
    from mmengine.hooks import Hook
    from mmengine.registry import HOOKS

    @HOOKS.register_module(force=True)
    class CtrlC(Hook):
        def after_train_iter(self, runner, **_):
            if runner.iter == 1:
                signal.raise_signal(signal.SIGINT)

    options = {"work_dir": tmp_path / "run", "device": "cpu"}
    config = child_config(tmp_path, tiny_config, "custom_hooks = [dict(type='CtrlC')]")
    with pytest.raises(KeyboardInterrupt):
        rdd.train(config, **options)
    assert [path.name for path in (tmp_path / "run").glob("*.pth")] == ["epoch_0_plus_8.pth"]
    run = rdd.train(config, resume=True, **options)
    assert run.report.map50 == pytest.approx(read_json(finished_run / "metrics.json")["map50"])
    assert "<table>" in run._repr_html_() and "<img" in run._repr_html_() and "mAP50" in repr(run)


@pytest.mark.parametrize("wrong", [{"tracker": "wand"}, {"seed": -1}, {"cfg_options": {"max_epoch": 3}}, {"epochs": 0}])
def test_a_wrong_keyword_is_a_user_error(tmp_path, wrong):
    with pytest.raises(UserError, match=next(iter(wrong.get("cfg_options", wrong)))):
        rdd.train("rdd_yolo_v8n", work_dir=tmp_path, **wrong)


@pytest.mark.parametrize(("metric", "epoch"), [("map50", 1), ("f1", 2)])
@pytest.mark.slow
def test_best_metric_picks_the_epoch(tmp_path, tiny_config, monkeypatch, metric, epoch):
    from rdd.plugin.metric import RDDMetric
    from rdd.plugin.weights.files import read_validation

    computed, later = RDDMetric.compute_metrics, iter([(0, 0), (0, 0), (0.9, 0.5), (0.8, 0.6), (0, 0)])

    def scripted(self, results):
        return computed(self, results) | dict(zip(("map50", "best_f1"), next(later), strict=True))

    monkeypatch.setattr(RDDMetric, "compute_metrics", scripted)
    run = rdd.train(tiny_config, epochs=2, work_dir=tmp_path, device="cpu", cfg_options={"best_metric": metric})
    assert read_validation(run.weights)["epoch"] == epoch


def test_a_pil_image_gives_the_boxes_of_its_file(tmp_path, learnt_run, synthetic_data):
    turned, exif = tmp_path / "b&.png", Image.Exif()
    exif[0x0112] = 6
    Image.open(find_images(synthetic_data)[0]).transpose(Image.Transpose.ROTATE_90).save(turned, exif=exif)
    predictor = rdd.Predictor(learnt_run, runtime="torch")
    from_file, from_pil = predictor.predict([turned, Image.open(turned)])
    assert len(from_file) and np.array_equal(next(predictor.predict(Image.open(turned))).boxes, from_pil.boxes)
    assert_same_boxes(from_pil, from_file)
    assert "<img" in from_file._repr_html_() and "b&amp;.png" in from_file._repr_html_()
    assert from_pil._repr_html_().count("<tr>") == len(from_pil) + 1


@pytest.mark.slow
def test_a_grid_has_a_row_for_each_combination(tiny_config):
    from rdd.plugin.studies.plan import Design

    rows, jobs = Design({}, {}, grid={"flip_prob": [0.0, 0.5], "img_size": [64, 96]}).plan([tiny_config])
    assert next(iter(rows)) == "tiny,flip_prob=0.0,img_size=64" and len(jobs) == 4
    assert [(row.cfg.flip_prob, row.cfg.img_size) for row in rows.values()] == [(0, 64), (0, 96), (0.5, 64), (0.5, 96)]
    with pytest.raises(UserError, match="two or more"):
        Design({}, {}, grid={"flip_prob": 0.5}).plan([tiny_config])


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(REPOSITORY / "docs/notebook.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data.get("text/html", "") for output in outputs if output.output_type == "execute_result"]
    assert sum("<table>" in each for each in shown) == 4 and any("Difference from" in each for each in shown)
    assert (tmp_path / "model.onnx").is_file() and (tmp_path / "curves.svg").read_text().startswith("<?xml")
