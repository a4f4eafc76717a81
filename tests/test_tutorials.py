"""The commands of the README and the tutorials, taken from the pages, with options added to make the work small."""

import io
import re
import runpy
import shutil
import sys
import threading
import tomllib
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest

import pages
from drive import DAMAGE, write_drive
from rdd.survey.app.example.scenes import Scene
from rdd.survey.app.server import Server
from survey.app.visiting import Client
from training_helpers import REPOSITORY, run_rdd

FIRST_SURVEY, NEW_BLOCK = "docs/tutorials/first_survey.md", "docs/tutorials/new_block.md"
SMALL = "--epochs 1 --img-size 64 --pretrained none --device cpu --cfg-options workers=0"
SMALL += " widen_factor=0.0625 deepen_factor=0.1"
TRAINING = ("data", "train", "study", "models")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def first_pages(monkeypatch):
    """The app serves its first page once, and stops."""
    served, run = [], Server.run

    def serve_once(server):
        (thread := threading.Thread(target=run, args=[server])).start()
        try:
            served.append(Client(server.address).request("/").content.decode())
        finally:
            server.stop()
            thread.join()

    monkeypatch.setattr(Server, "run", serve_once)
    return served


@pytest.fixture
def archive_url(synthetic_data, monkeypatch):
    """An imitation of RDD2022's archive on loopback, with generated images as Czech's."""
    inner, outer, source = io.BytesIO(), io.BytesIO(), synthetic_data / "Synthetic"
    with zipfile.ZipFile(inner, "w") as folder:
        for path in source.rglob("*.*"):
            folder.write(path, Path("Czech", path.relative_to(source)))
    with zipfile.ZipFile(outer, "w") as archive:
        archive.writestr("RDD2022/Czech.zip", inner.getvalue())
    content = outer.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
            self.end_headers()
            self.wfile.write(content[first : last + 1])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def run_small(archive_url, monkeypatch):
    """Runs a page's command. A study's runs train in this process, which has imported OpenMMLab already."""
    from rdd.plugin.studies import running

    def train_here(queue, slots):
        for job in queue.waiting:
            config = running.write_config(queue.folder, job)
            succeed("train", config, "--work-dir", config.parent, "--device", "cpu", *queue.arguments)

    monkeypatch.setattr(running.Queue, "work_off", train_here)
    added = {"data": f"Czech --url {archive_url}", "train": SMALL, "study": f"--seeds 1 {SMALL}"}

    def run(program, *words):
        if program == "rdd":
            return succeed(*words, *added.get(words[0], "").split())
        monkeypatch.setattr(sys, "argv", [*words, *SMALL.split()])
        with pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(str(REPOSITORY / words[0]), run_name="__main__")
        return ""

    return run


def succeed(*words):
    result = run_rdd(*words)
    assert result.status == 0, (words, result.err)
    return result.out


def readme_commands(*programs):
    return [words for words in pages.commands("README.md") if words[0] in programs]


def test_the_setting_up_names_what_the_project_has():
    """These commands would install, or run the tests themselves."""
    project = tomllib.loads(pages.read("pyproject.toml"))["project"]
    assert readme_commands("pip", "make", "python", "rdd") == pages.commands("README.md")
    assert readme_commands("make") == [["make", "demo"], ["make", "test"]]
    assert {"demo", "test"} <= set(re.findall(r"^(\w+):", pages.read("Makefile"), re.MULTILINE))
    assert "make test" in pages.read(".ci/run").splitlines()
    venv, install, _ = pages.commands(FIRST_SURVEY)
    assert readme_commands("pip") == [["pip", "install", ".[survey]"]] and "survey" in project["optional-dependencies"]
    assert install == [f"{venv[-1]}/Scripts/pip", "install", ".[survey]"]
    assert f"<3.{int(venv[1].removeprefix('-3.')) + 1}" in project["requires-python"]
    assert f'"{project["name"]}[survey] @ git+URL"' in pages.read("README.md")


@pytest.mark.slow
def test_the_readmes_commands_for_roads(first_pages):
    for name, days_later in (("day2", 1), ("last_year", -365)):
        write_drive(Path("cards", name), seconds=3, days_later=days_later)
        succeed("survey", Path("cards", name, "drive.mp4"), "--out", name, "--offset", 0)
    places = write_drive(Path(), seconds=3)
    nodes = "".join(f'<node id="{n}" lon="{lon}" lat="{lat}"/>' for n, (lon, lat) in enumerate(places, 1))
    way = "".join(f'<nd ref="{n + 1}"/>' for n in range(len(places)))
    tags = '<tag k="highway" v="residential"/><tag k="name" v="Mill Lane"/>'
    Path("town.osm").write_text(f'<osm version="0.6">{nodes}<way id="1">{way}{tags}</way></osm>')
    Path("photos").mkdir()
    cv2.imwrite("photos/street.jpg", Scene(30, DAMAGE).picture(10))

    for words in readme_commands("rdd"):
        if words[1] not in TRAINING:
            succeed(*words[1:], *["--no-browser"] * (words[1] == "app"))
    assert "Example town" in first_pages[0]
    assert "Mill Lane" in Path("town/streets.csv").read_text()
    for result in ("damage.csv", "pictures/street.jpg", "day1/report.html", "plan.xlsx", "crew.xlsx"):
        assert Path(result).exists()


@pytest.mark.slow
def test_the_readmes_commands_for_research(run_small):
    shutil.copytree(REPOSITORY / "configs", "configs")
    pages.save_files("README.md", Path())
    commands = [words for words in readme_commands("rdd", "python") if words[0] == "python" or words[1] in TRAINING]
    printed = "".join(run_small(*words) for words in commands)
    run_small(*re.search(r"`(rdd train variant\.py)`", pages.read("README.md"))[1].split())
    assert "Difference from yolov8x" in printed and "faster_rcnn" in printed
    assert Path("work_dirs/rdd_yolo_v8x/best.safetensors").exists() and Path("work_dirs/variant/metrics.json").exists()


@pytest.mark.slow
def test_the_new_blocks_study_on_real_roads(run_small, monkeypatch):
    """The steps before it run from the wheel, in test_wheel.py."""
    from mmengine.registry import MODELS

    monkeypatch.setattr(MODELS, "_module_dict", dict(MODELS.module_dict))  # so that ECA does not stay registered
    pages.save_files(NEW_BLOCK, Path())
    commands = pages.commands(NEW_BLOCK)
    printed = "".join(run_small(*words) for words in commands[commands.index(["rdd", "data", "download"]) :])
    sizes = dict(re.findall(r"^(\w+) .* 64 +([\d,]+) ", printed.replace(",", ""), re.MULTILINE))
    assert int(sizes["v8x_eca"]) == int(sizes["rdd_yolo_v8x"]) + 3


def test_the_first_surveys_icon_starts_the_app_in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_desktop_path", lambda: tmp_path / "Desktop")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path)
    program, *words = pages.commands(FIRST_SURVEY)[-1]
    printed = succeed(*(word.replace("%USERPROFILE%", str(tmp_path)) for word in words))
    (icon,) = Path("Desktop").iterdir()
    assert program == ".venv/Scripts/rdd" and printed.startswith("Shortcut:") and Path("surveys").is_dir()
    assert f"**{icon.stem}**" in pages.read(FIRST_SURVEY)


def test_the_first_survey_calls_the_apps_buttons_by_their_names():
    """All bold words, but for those on installing and on the camera."""
    _, _, opening, _, *later = pages.read(FIRST_SURVEY).replace("**Road surveys (surveys)**", "").split("\n## ")
    survey = REPOSITORY / "projects/rdd/survey"
    app = "".join(path.read_text(encoding="utf-8") for kind in ("html", "js") for path in survey.rglob(f"*.{kind}"))
    names = {" ".join(name.split()) for name in re.findall(r"\*\*(.*?)\*\*", "".join([opening, *later]), re.DOTALL)}
    assert names and not {name for name in names if name not in app}
