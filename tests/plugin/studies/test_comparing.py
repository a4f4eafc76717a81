import csv
import json
import shutil
import statistics
import zipfile
from pathlib import Path

import pytest

from rdd.plugin.settings.stored import as_source, read_settings
from training_helpers import REPOSITORY, read_json, run_rdd


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compared(*arguments):
    result = run_rdd("compare", *arguments, "--out", "table.csv")
    assert result.status == 0, result.err
    with open("table.csv") as file:
        return {row["Model"]: row for row in csv.DictReader(file)}, result


def variant(source, name, map50=None, **settings):
    """A copy of a run that claims other settings."""
    folder = shutil.copytree(source, Path(name), ignore=shutil.ignore_patterns("*.pth"))
    (folder / "config.py").write_text(as_source(read_settings(folder / "config.py") | settings))
    if map50 is not None:
        (folder / "metrics.json").write_text(json.dumps(read_json(folder / "metrics.json") | {"map50": map50}))
    return name


@pytest.mark.slow
def test_a_run_and_a_test_are_paired_on_the_same_images_only(tmp_path, tiny_config, finished_run):
    # No score reaches 1, so the blind test differs from the run by all that the run finds.
    blind = ["--cfg-options", "model.test_cfg.score_thr=1"]
    for name, options in (("blind", blind), ("same", []), ("train", ["--split", "train"])):
        run_rdd("test", tiny_config, finished_run, "--work-dir", name, *options)
    rows, result = compared(finished_run, "blind", "same", "--curves", "curves.png", "--out", "a.md", "--out", "a.tex")
    for text in (result.out, (tmp_path / "a.md").read_text("utf-8"), (tmp_path / "a.tex").read_text("utf-8")):
        assert all(word in text for word in ("F1 Synthetic", "mAP50 D40", "GFLOPs", "ms an image", "Over images"))
    assert (tmp_path / "curves.png").exists()
    assert set(rows) == {str(finished_run), "blind", "same"}
    assert [float(rows["same"][f"mAP50-95 {name}"]) for name in ("difference", "low", "high")] == [0, 0, 0]
    gain = read_json("blind/metrics.json")["map50_95"] - read_json(finished_run / "metrics.json")["map50_95"]
    assert float(rows["blind"]["mAP50-95 difference"]) == pytest.approx(gain, abs=1e-6) and gain < 0
    assert float(rows["blind"]["mAP50-95 low"]) < float(rows["blind"]["mAP50-95 high"])

    run_rdd("compare", finished_run, "train").assert_refused("different images")
    run_rdd("compare", finished_run, "blind", "--baseline", "late").assert_refused("late", "blind")
    run_rdd("compare", finished_run, "--out", "a.xlsx").assert_refused(".csv")
    (tmp_path / "blind/outcomes.npz").write_bytes(b"PK\x03\x04")
    run_rdd("compare", finished_run, "blind").assert_refused("outcomes.npz", "damaged")


def test_only_seeds_and_folds_are_grouped(finished_run):
    values = [0.1, 0.2, 0.6]
    seeds = [variant(finished_run, f"a-seed{n}", values[n], randomness={"seed": n}, workers=n) for n in range(3)]
    longer = variant(finished_run, "longer", 0.5, randomness={"seed": 3}, max_epochs=9)
    rows, result = compared(*seeds, longer, variant(finished_run, "repeat", 0.0), "--baseline", "a-seed1")
    assert [(name, row["Runs"]) for name, row in rows.items()] == [("longer", "1"), ("a", "3"), ("repeat", "1")]
    assert float(rows["a"]["mAP50 deviation"]) == pytest.approx(statistics.stdev(values), abs=1e-6)
    assert float(rows["longer"]["mAP50 difference"]) == pytest.approx(0.2)
    assert "0.300 ± 0.265" in result.out


@pytest.mark.slow
def test_the_first_releases_folders_compare_and_get_intervals_from_a_new_test(tmp_path):
    zipfile.ZipFile(REPOSITORY / "tests/stored/run_format_1.zip").extractall(tmp_path)
    variant("run", "run-2", randomness={"seed": 1}, work_dir="run-2")
    rows, result = compared("run", "run-2", variant("run", "other", max_epochs=9))
    assert float(rows["run"]["mAP50"]) == pytest.approx(read_json("run/metrics.json")["map50"], abs=1e-6)
    assert (rows["run"]["Runs"], rows["other"]["mAP50 difference"], rows["other"]["mAP50 low"]) == ("2", "0.0", "")
    assert "rdd test RUN/config.py RUN --work-dir RUN" in result.err
    for run in ("run", "other"):
        assert run_rdd("test", f"{run}/config.py", run, "--work-dir", run).status == 0
    assert compared("run", "other")[0]["other"]["mAP50 low"] == "0.0"
