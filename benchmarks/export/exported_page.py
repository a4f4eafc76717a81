"""Runs docs/browser.html in Chromium, as docs/how-to/export.md sets it up, and compares its boxes with the model's.

python -m benchmarks.export.exported_page PHOTOS    # of 512 x 512 pixels, so that no resizing differs; needs npm
"""

import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
from benchmarks import REPOSITORY
from playwright.sync_api import sync_playwright

import rdd
from rdd.io.images import find_images

PHOTOS = 10


def main(photos):
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        shutil.copy(REPOSITORY / "docs/browser.html", folder)
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "onnxruntime-web"], check=True)
        rdd.export("rdd_yolo_mobile", to="onnx", out=Path(folder, "model.onnx"), static="512x512", nms=True)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        Thread(target=server.serve_forever, daemon=True).start()
        page, errors = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.goto(f"http://127.0.0.1:{server.server_port}/browser.html")
        for expected in rdd.Predictor(precision="fp32").predict(find_images(photos)[:PHOTOS]):
            page.evaluate("document.querySelector('pre').textContent = ''")
            page.set_input_files("input", expected.image)
            text = page.locator("pre:not(:empty)").text_content(timeout=120_000)
            boxes = np.array([line.split()[-4:] for line in text.splitlines() if text != "No damage found."], float)
            assert len(boxes) == len(expected), (expected.image, text)
            errors += np.abs(boxes.reshape(-1, 4).clip(0, 512) - expected.boxes).max(axis=1).tolist()
        print(f"The same {len(errors)} boxes on {PHOTOS} photos, to {max(errors):.2f} px")


if __name__ == "__main__":
    main(sys.argv[1])
