"""Makes every picture in docs/images, from generated data. It needs the `dev` extra, and Chromium on PATH."""

import argparse
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import networks
import pages

IMAGES = pages.REPOSITORY / "docs/images"
TUTORIAL = "docs/tutorials/new_block.md"
MAX_WIDTH = 1800
# Whatever is not on loopback goes to a closed port of it.
OFFLINE = ["--disable-gpu", "--disable-quic", "--proxy-server=127.0.0.1:9"]


def save(name: str, picture: Image.Image) -> None:
    picture = picture.convert("RGB")
    picture.thumbnail((MAX_WIDTH, MAX_WIDTH), Image.Resampling.LANCZOS)
    if name.endswith(".jpg"):
        picture.save(IMAGES / name, quality=86, subsampling=0, optimize=True)
    else:
        picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


def draw_networks(scratch: Path) -> None:
    for draw in (networks.rdd_yolo, networks.yolov7_ca):
        (IMAGES / f"{draw.__name__}.svg").write_text(draw(), encoding="utf-8", newline="\n")


def draw_app(scratch: Path) -> None:
    from playwright.sync_api import expect, sync_playwright

    import posters
    from screens import photograph_app

    expect.set_options(timeout=60_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        shots = photograph_app(browser.new_page(device_scale_factor=1.5), scratch)
        page = browser.new_page(device_scale_factor=1.5)
        shots["overview.jpg"] = posters.overview(page, shots.pop("map"), shots.pop("sections"))
        shots["camera.jpg"] = posters.camera(page)
    for name, shot in shots.items():
        save(name, Image.open(BytesIO(shot)))


def draw_training(scratch: Path) -> None:
    """Follows the tutorial until it turns to real data. The study prints the tables that the tutorial quotes."""
    pages.save_files(TUTORIAL, scratch)
    commands = pages.commands(TUTORIAL)
    for command in commands[: commands.index(["rdd", "data", "download"])]:
        subprocess.run([sys.executable, "-m", *command], cwd=scratch, check=True)
    sheet = Image.open(scratch / "work_dirs/with_eca/predictions.jpg")
    save("predictions.jpg", sheet.crop((0, 0, sheet.width, sheet.height // 2)))
    save("curves.png", Image.open(scratch / "study/curves.png"))


PARTS = {"networks": draw_networks, "app": draw_app, "training": draw_training}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="Make one group of pictures. Training takes minutes.")
    only = parser.parse_args().only
    for part in [only] if only else PARTS:
        with TemporaryDirectory() as folder:
            PARTS[part](Path(folder))
