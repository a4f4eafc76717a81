"""How quickly report.html and the app answer in Chromium, with a made-up town that has an earlier survey.

python -m benchmarks.survey.page [--defects 50000] [--kilometres 500]
"""

import argparse
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from rdd.survey.analysis.analysing import analyse
from rdd.survey.publish import publish
from survey.report import town

STRETCHES_EACH = 100
REPEATS = 10
ZOOM_STEPS = 8
ACTIONS = {
    "filter by class": "#class-filters input",
    "turn the page": "#next-page",
    "pick a street": "#worst tbody tr",
}
UNTIL_DRAWN = "await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_survey(folder, count, kilometres):
    survey = town.make_survey(count, 1 + round(20 * kilometres / STRETCHES_EACH), STRETCHES_EACH)
    picture = Image.fromarray(np.random.default_rng(0).integers(90, 130, (240, 320), np.uint8))
    town.write_pictures(folder, [each.picture for each in survey.runs[0].observations[:1000]], picture)
    stretches = publish(folder, analyse(survey)).results.stretches
    print(f"{count} defects, {len(stretches)} stretches, {(folder / 'report.html').stat().st_size / 1e6:.1f} MB")


def time_step(browser, step, *args):
    """Milliseconds until the page is drawn, and those that all the browser's processes work until they rest."""
    used = processor_time_at_rest(browser)
    return step(*args), 1000 * (processor_time_at_rest(browser) - used)


def processor_time_at_rest(browser):
    before = -1
    while True:
        now = sum(each["cpuTime"] for each in browser.send("SystemInfo.getProcessInfo")["processInfo"])
        if now - before < 0.015:
            return now
        before = now
        time.sleep(0.25)


def click(page, selector):
    timed = f"const began = performance.now(); document.querySelector(selector).click(); {UNTIL_DRAWN}"
    return page.evaluate(f"async (selector) => {{ {timed}; return performance.now() - began }}", selector)


def reject(page):
    """Until the card has its stamp and the page is drawn."""
    timed = f"""async () => {{
        const [began, card] = [performance.now(), document.querySelector(".card:not(.rejected)")];
        const stamped = new Promise((done) => new MutationObserver(done).observe(card, {{ attributes: true }}));
        card.querySelector("[value=rejected]").click();
        await stamped;
        {UNTIL_DRAWN};
        return performance.now() - began;
    }}"""
    return page.evaluate(timed)


def open_page(page, address):
    began = time.perf_counter()
    page.goto(address)
    page.evaluate(f"async () => {{ {UNTIL_DRAWN} }}")
    return 1000 * (time.perf_counter() - began)


def show(name, times):
    clock, processor = (
        f"median {median(each):.0f} ms, slowest {max(each):.0f} ms" for each in zip(*times, strict=True)
    )
    print(f"{name}: {clock}; processor time: {processor}")


def time_page(address):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        timed, openings = partial(time_step, browser.new_browser_cdp_session()), []
        began = time.perf_counter()
        for _ in range(3):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport={"width": 1440, "height": 1100})
            openings.append(timed(open_page, page, address))
        show("open the first time", openings[:1])
        show("open again", openings[1:])
        if (reading := page.get_by_text("this large survey")).count():
            show("reject a defect while the app reads the survey", [timed(reject, page) for _ in range(REPEATS // 2)])
            reading.wait_for(state="detached", timeout=600_000)
            print(f"scores follow {time.perf_counter() - began:.0f} s after the first opening")
        show("reject a defect", [timed(reject, page) for _ in range(REPEATS)])
        zooms = [f".leaflet-control-zoom-{way}" for way in ("in", "out") for _ in range(ZOOM_STEPS)]
        show("zoom the map", [timed(click, page, button) for button in zooms])
        click(page, "#zoom-all")
        for name, selector in ACTIONS.items():
            show(name, [timed(click, page, selector) for _ in range(REPEATS)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--defects", type=int, default=50_000)
    parser.add_argument("--kilometres", type=int, default=500)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_page"))
    args = parser.parse_args()
    if not (folder := args.work_dir.resolve() / f"{args.defects}-{args.kilometres}").exists():
        write_survey(folder, args.defects, args.kilometres)
    print("report.html")
    time_page((folder / "report.html").as_uri())
    print("The app. Processor times are the browser's alone")
    command = [sys.executable, "-m", "rdd", "app", args.work_dir, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            time_page(server.stdout.readline().split()[-1].replace("/?", f"/surveys/{folder.name}/?"))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
