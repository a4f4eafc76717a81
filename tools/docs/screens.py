"""Screenshots of the app, with its example town and a generated drive."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, expect

from drive import write_drive
from rdd import zoo
from rdd.cli.app import BUNDLED_OPTIONS
from rdd.cli.survey import load_detector
from rdd.survey.app.server import serve_folder
from rdd.survey.app.workspace import Workspace

WIDTH = 1180
# Made up, as the tutorial says: crack sealing, patching, resurfacing and reconstruction.
RATES, BUDGET, YEARS = ("3", "40", "22", "90"), "20000", "2"


@contextmanager
def running_app(folder: Path) -> Iterator[str]:
    server = serve_folder(Workspace(folder, partial(load_detector, zoo.DEFAULT_MODEL, BUNDLED_OPTIONS, None, [])), 0)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()


def photograph_app(page: Page, scratch: Path) -> dict[str, bytes]:
    write_drive(scratch / "card", seconds=20)
    with running_app(scratch / "surveys") as address:
        page.goto(address)
        page.click("#example")
        expect(page.locator("#totals")).to_be_visible()
        shots = _survey(page) | _review(page) | _programme(page)
        page.goto(address)
        return shots | _start(page, scratch) | _new_survey(page, scratch)


def _resize(page: Page, height: int, width: int = WIDTH) -> None:
    page.set_viewport_size({"width": width, "height": height})
    page.wait_for_timeout(700)  # the maps fit themselves anew


def _hide_scratch(page: Page, scratch: Path) -> None:
    """The folder that the pictures were made in would mean nothing to a reader."""
    page.evaluate(
        """(folder) => {
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
            while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(folder, "…");
        }""",
        str(scratch),
    )


def _down_to(page: Page, selector: str) -> bytes:
    box = page.locator(selector).bounding_box()
    clip = {"x": 0, "y": 0, "width": page.viewport_size["width"], "height": box["y"] + box["height"] + 11}
    return page.screenshot(clip=clip, full_page=True)


def _start(page: Page, scratch: Path) -> dict[str, bytes]:
    expect(page.locator("#surveys li")).to_be_visible()
    _resize(page, 700, 1000)
    _hide_scratch(page, scratch)
    return {"app_start.png": _down_to(page, "#surveys")}


def _new_survey(page: Page, scratch: Path) -> dict[str, bytes]:
    page.click("text=New survey")
    page.fill("[name=name]", "Spring survey")
    for field, file in (("sources", "drive.mp4"), ("tracks", "drive.gpx")):
        page.click(f"#{field} > button")
        page.fill("#folder-path", str(scratch / "card"))
        page.keyboard.press("Enter")
        page.check(f"#entries label:has-text('{file}') input")
        page.click("#use-chosen")
    page.fill("[name=camera_height]", "1.6")
    page.locator("[name=camera_height]").blur()
    expect(page.locator("#recordings")).to_contain_text("Positions: drive.gpx")
    _resize(page, 800, 1000)
    _hide_scratch(page, scratch)
    return {"app_new.png": _down_to(page, ".columns")}


def _survey(page: Page) -> dict[str, bytes]:
    _resize(page, 860)
    page.click("#zoom-all")
    page.mouse.move(0, 0)
    page.wait_for_timeout(700)
    bare = ".leaflet-control { display: none }"
    return {"app_survey.png": _down_to(page, "#overview"), "map": page.locator("#map").screenshot(style=bare)}


def _review(page: Page) -> dict[str, bytes]:
    _resize(page, 720)
    page.select_option("#order", "heaviest")
    page.locator(".card .photo").first.click()
    expect(page.locator("#detail img").first).to_be_visible()
    page.wait_for_timeout(500)
    shot = page.screenshot()
    page.keyboard.press("Escape")
    return {"app_review.jpg": shot}


def _programme(page: Page) -> dict[str, bytes]:
    _resize(page, 1200)
    page.click("#plan")
    for number, rate in enumerate(RATES):
        page.locator("#treatment-rules [data-column=rate]").nth(number).fill(rate)
    page.fill("#programme [name=budget]", BUDGET)
    page.fill("#programme [name=years]", YEARS)
    page.click("text=Work it out")
    expect(page.locator("#sections")).to_be_visible()
    page.wait_for_timeout(700)
    whole = page.locator("#programme").screenshot(style="#programme { border-radius: 0 }")
    narrow = """
        #plan-parts .scroll { width: 420px; max-height: none !important; white-space: nowrap }
        #sections tr > :last-child { display: none }
    """
    return {"app_programme.png": whole, "sections": page.locator("#sections").screenshot(style=narrow)}
