import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from rdd.data.sample import write_sample
from rdd.errors import UserError
from rdd.io.predictions import read_predictions
from rdd.plugin.studies import running, slots, study
from rdd.plugin.studies.record import write_config
from rdd.plugin.studies.slots import Slot, share_out
from training_helpers import read_json, run_rdd

STUDY = ("study", "plain.py", "still.py", "--work-dir", "study", "--device", "cpu")


@pytest.fixture(autouse=True)
def configs(tmp_path, monkeypatch, tiny_config):
    monkeypatch.chdir(tmp_path)
    Path("plain.py").write_text(f"_base_ = {str(tiny_config)!r}\n")
    Path("still.py").write_text(f"_base_ = {str(tiny_config)!r}\nflip_prob = 0.0\n")


@pytest.fixture
def trained(monkeypatch):
    """The names of the runs that were trained: in this process, which spares each the imports."""
    names = []

    def work_off(queue, slots):
        for job in queue.waiting:
            config = write_config(queue.folder, job)
            result = run_rdd("train", config, "--work-dir", config.parent, "--device", "cpu", "--resume")
            assert result.status == 0, result.err
            names.append(job.name)

    monkeypatch.setattr(running.Queue, "work_off", work_off)
    return names


def table(path="study/table.csv"):
    with open(path) as file:
        return {row["Model"]: row for row in csv.DictReader(file)}


def scored(run):
    return {Path(each.image) for each in read_predictions(f"study/{run}/predictions.jsonl")}


@pytest.mark.slow
def test_seeds_are_added_and_changes_refused(trained, synthetic_data):
    shutil.copytree(synthetic_data, "data")
    command = (*STUDY, "--epochs", 1, "--data", "data")
    assert run_rdd(*command, "--seeds", 1).status == 0
    result = run_rdd(*command, "--seeds", 2, "--cfg-options", "workers=0")
    assert trained == ["plain/seed0", "still/seed0", "plain/seed1", "still/seed1"]
    assert "Difference from plain" in result.out
    runs = [read_json(f"study/still/seed{seed}/metrics.json")["map50_95"] for seed in (0, 1)]
    assert float(table()["still"]["mAP50-95"]) == pytest.approx(sum(runs) / 2, abs=1e-6)
    assert float(table()["still"]["mAP50-95 low with seeds"]) < float(table()["still"]["mAP50-95 low"])
    assert len({read_json(f"study/{run}/history.json")[0]["loss"] for run in trained}) == 4
    assert run_rdd("compare", "study", "--out", "again.csv").status == 0
    assert table("again.csv")["still"]["mAP50-95 high"] == table()["still"]["mAP50-95 high"]

    run_rdd(*command, "--epochs", 2).assert_refused("max_epochs was 1, is 2")
    run_rdd(*command, "--pretrained", "still=none").assert_refused("still in study", "load_from was")
    run_rdd(*command, "--folds", 2).assert_refused("--folds was not set")
    Path("still.py").write_text((text := Path("still.py").read_text()).replace("0.0\n", "0.1\n"))
    run_rdd(*command).assert_refused("still", "flip_prob was 0.0, is 0.1")
    Path("still.py").write_text(text)
    label = next(path for path in sorted(Path("data").rglob("*.xml")) if "D00" in path.read_text())
    label.write_text(label.read_text().replace("D00", "D10"))
    run_rdd(*command).assert_refused("digest", "data")
    assert len(trained) == 4


@pytest.mark.slow
def test_folds_score_each_image_once(trained, synthetic_data):
    result = run_rdd(*STUDY, "--folds", 2, "--epochs", 2)
    assert result.status == 0, result.err
    first, second = scored("plain/fold1-seed0"), scored("plain/fold2-seed0")
    assert (len(first | second), first & second, scored("still/fold1-seed0")) == (23, set(), first)
    assert ["map50" in row for row in read_json("study/plain/fold1-seed0/history.json")] == [False, True]
    assert table()["still"]["Runs"] == "2" and table()["still"]["mAP50-95 low"]

    again = run_rdd("score", "study/plain/fold1-seed0/predictions.jsonl", synthetic_data, "--split=predicted", "--json")
    assert json.loads(again.out)["map50_95"] == pytest.approx(
        read_json("study/plain/fold1-seed0/metrics.json")["map50_95"]
    )
    assert run_rdd("test", "plain.py", "study/plain/fold2-seed0", "--work-dir", "study/tested").status == 0
    assert scored("tested") == second
    shutil.rmtree("study/still/fold2-seed0")
    run_rdd("compare", "study").assert_refused("different images", "same folds")


@pytest.mark.slow
def test_each_country_is_left_out_in_turn(trained):
    places = {"2024": "2024", "New York, NY": "New%20York%2C%20NY"}
    for seed, place in enumerate(places):
        (write_sample(Path("data", place), images=5, size=64, seed=seed) / "Synthetic").rename(f"data/{place}/train")
    result = run_rdd("study", "plain.py", "--work-dir", "study", "--countries", "--epochs", 1, "--data", "data")
    assert result.status == 0, result.err
    for place, folder in places.items():
        assert [path.parts[1] for path in scored(f"plain/{folder}-seed0")] == [place] * 5
        assert table()["plain"][f"F1 {place}"]


@pytest.mark.slow
def test_mistakes_show_before_any_run(trained):
    run_rdd(*STUDY, "--pretrained", "still=absent.pth").assert_refused("error: absent.pth")
    run_rdd(*STUDY, "--countries").assert_refused("second country")
    run_rdd(*STUDY, "--folds", 24).assert_refused("fewer folds")
    run_rdd(*STUDY, "plain.py").assert_refused("Two configs")
    run_rdd(*STUDY, "--work-dir", ".").assert_refused("not a study's")
    Path("half.py").write_text("_base_ = 'plain.py'\nval_fraction = 0.5\n")
    run_rdd(*STUDY, "half.py").assert_refused("half", "different images")
    assert not trained and not Path("study").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no signal that a process can catch")
@pytest.mark.slow
def test_processes_side_by_side_a_failure_and_an_interruption(monkeypatch, finished_run):
    # Once, in the second epoch, it asks the study to stop, and waits until the study passes that on.
    Path("stopper.py").write_text(
        "import os, signal, time\nfrom mmengine.registry import HOOKS\nfrom mmengine.hooks import Hook\n"
        "@HOOKS.register_module()\nclass Stopper(Hook):\n"
        "    def before_train_iter(self, runner, **_):\n"
        "        if runner.iter == 5 and not os.path.exists('asked'):\n"
        "            open('asked', 'w').close()\n"
        "            os.kill(os.getppid(), signal.SIGTERM)\n"
        "            while not runner.train_loop.signals.received: time.sleep(0.05)\n"
    )
    with open("plain.py", "a") as file:
        file.write("custom_imports = dict(imports=['rdd.plugin', 'stopper'])\ncustom_hooks = [dict(type='Stopper')]\n")
    Path("still.py").write_text(Path("still.py").read_text() + "precision = 'fp4'\n")
    monkeypatch.setattr(study, "share_out", lambda *_: [Slot("cpu")] * 2)

    stopped = run_rdd(*STUDY, "--seeds", 1)
    assert stopped.status == 128 + signal.SIGTERM, stopped.err
    assert [path.name for path in Path("study/plain/seed0").glob("*plus*")] == ["epoch_1_plus_8.pth"]
    failed = run_rdd(*STUDY, "--seeds", 1)
    failed.assert_refused("1 of the runs failed", "still/seed0", "fp4")
    assert "plain/seed0: Resumed from" in failed.err
    assert len(read_json("study/plain/seed0/history.json")) == len(read_json(finished_run / "history.json"))

    finished = run_rdd("study", "plain.py", "--work-dir", "study", "--seeds", 1)
    assert "1 of 1 are finished" in finished.err and list(table()) == ["plain"]
    Path("stopper.py").write_text(Path("stopper.py").read_text() + "# changed\n")
    run_rdd(*STUDY).assert_refused("stopper.py was")


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system binds no process to a core")
def test_a_slots_process_keeps_to_its_core():
    cores = os.sched_getaffinity(0)
    command = [sys.executable, "-c", "import os; print(*os.sched_getaffinity(0), os.environ['OMP_NUM_THREADS'])"]
    with ThreadPoolExecutor() as pool:
        printed = pool.submit(lambda: subprocess.check_output(command, env=Slot("cpu", (max(cores),)).occupy()))
    assert (printed.result().split(), os.sched_getaffinity(0)) == ([b"%d" % max(cores), b"1"], cores)


def test_gpus_and_cores_are_shared_out(monkeypatch):
    monkeypatch.setattr(slots.os, "sched_getaffinity", lambda _: {2, 3, 4, 5}, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert share_out(None, None, 9) == [("cuda:0", (2, 4)), ("cuda:1", (3, 5))]
    assert share_out(None, None, 1) == [("cuda:0", ())]
    assert [slot.device for slot in share_out("1,0", 3, 9)] == ["cuda:1", "cuda:0", "cuda:1"]
    assert share_out("cpu", None, 9) == [("cpu", ())]
    assert share_out("cpu", 4, 9) == [("cpu", (core,)) for core in (2, 3, 4, 5)]
    for devices, jobs in (("cpu", 5), ("0,2", None)):
        with pytest.raises(UserError):
            share_out(devices, jobs, 9)


@pytest.mark.slow
def test_a_study_of_an_earlier_release_goes_on_with_its_stored_configs(trained):
    command = ("study", "plain.py", "--work-dir", "study", "--device", "cpu", "--epochs", 1)
    assert run_rdd(*command, "--seeds", 1).status == 0
    record = read_json("study/study.json")
    Path("study/study.json").write_text(json.dumps({key: record[key] for key in ("options", "rows")}))
    for path in Path("study").rglob("config.py"):  # as if that release had had another default
        path.write_text(
            path.read_text().replace("max_norm=10.0", "max_norm=9.0").replace("'max_norm': 10.0", "'max_norm': 9.0")
        )
    assert run_rdd(*command, "--seeds", 2).status == 0 and table()["plain"]["Runs"] == "2"
    assert "9.0" in Path("study/plain/seed1/config.py").read_text()
    Path("plain.py").write_text(Path("plain.py").read_text() + "flip_prob = 0.1\n")
    run_rdd(*command).assert_refused("flip_prob was 0.5")
