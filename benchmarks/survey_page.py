"""How quickly report.html answers in Chromium, with made-up defects along a winding road.

python benchmarks/survey_page.py [--defects 10000] [--kilometres 200]
"""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from survey_drive import simulation

from rdd.classes import RDD_CLASSES
from rdd.io.images import write_image
from rdd.survey.defects.defect import Defect, Sighting
from rdd.survey.defects.record import ScanRecord, SurveyRecord
from rdd.survey.footage.reading import read_footage
from rdd.survey.journal import Journal
from rdd.survey.report.render import render_report
from rdd.survey.report.results import compile_results
from rdd.survey.settings import SurveySettings

SPEED = 15
ACTIONS = {
    "filter by class": "document.querySelector('#class-filters input').click()",
    "turn the page": "document.querySelector('#next-page').click()",
    "reject a defect": "document.querySelector('.card .reject').click()",
    "zoom the map": "document.querySelector('#zoom-in').click()",
    "pick a stretch": "document.querySelector('#worst tbody tr').click()",
}
UNTIL_DRAWN = "await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_report(folder, count, kilometres):
    random, seconds = np.random.default_rng(0), np.arange(1000 * kilometres // SPEED)
    heading = random.normal(0, 0.05, len(seconds)).cumsum()
    metres = SPEED * np.sin(heading).cumsum(), SPEED * np.cos(heading).cumsum()
    places = (simulation.displace(simulation.ORIGIN, *step) for step in zip(*metres, strict=True))
    picture = np.ascontiguousarray(simulation.Road(1, resolution=50).surface[:240, :320])
    video = simulation.write_video(folder / "drive.mp4", [0, seconds[-1]], [picture] * 2)
    footage = read_footage([video], [simulation.write_gpx(folder / "drive.gpx", seconds, places)], SurveySettings())
    looks = [(0, time) for time in np.arange(0, seconds[-1], 3 / SPEED).tolist()]
    findings = ScanRecord(footage.files, "No model", "", looks=looks, finished=True)
    wear = np.exp(2 * np.sin(seconds / 300))
    for serial, second in enumerate(sorted(random.choice(seconds, count, p=wear / wear.sum()).tolist())):
        score = random.uniform(0.2, 1)
        best = Sighting(0, second, True, int(random.integers(4)), score, (0, 0, 1, 1))
        findings.defects.append(Defect(0, serial, best, score))
    write_image(folder / "picture.jpg", picture)
    (folder / "pictures").mkdir(exist_ok=True)
    for defect in findings.defects:
        (folder / defect.picture).unlink(missing_ok=True)
        (folder / defect.picture).hardlink_to(folder / "picture.jpg")
    record = SurveyRecord(Journal(folder), footage.files)
    record.scans.append(findings)
    results = compile_results(footage, record, RDD_CLASSES, SurveySettings())
    report = render_report("benchmark", footage, results, SurveySettings())
    (folder / "report.html").write_text(report, encoding="utf-8")
    print(f"{count} defects, {len(results.stretches)} stretches, {len(report) / 1e6:.1f} MB")
    return folder / "report.html"


def time_page(report):
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        began = time.perf_counter()
        page.goto(report.resolve().as_uri())
        page.evaluate(f"async () => {{ {UNTIL_DRAWN} }}")
        print(f"open: {1000 * (time.perf_counter() - began):.0f} ms")
        for name, action in ACTIONS.items():
            timed = f"const began = performance.now(); {action}; {UNTIL_DRAWN}; return performance.now() - began"
            print(f"{name}: {page.evaluate(f'async () => {{ {timed} }}'):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--defects", type=int, default=10_000)
    parser.add_argument("--kilometres", type=int, default=200)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_page"))
    args = parser.parse_args()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    time_page(write_report(args.work_dir, args.defects, args.kilometres))


if __name__ == "__main__":
    main()
