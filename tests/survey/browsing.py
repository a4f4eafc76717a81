"""What the page's tests do again and again."""

import csv

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
both_browsers = pytest.mark.both_browsers


def card(page, number):
    return page.locator(".card").filter(has=page.get_by_alt_text(f"#{number}")).first


def judge(page, number, status):
    card(page, number).locator(f"[value={status}]").click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def total(page, term):
    return page.locator("#totals div").filter(has_text=term).locator("dd")


def on_map(page):
    """How many defects the marks stand for."""
    return sum(int(text or 1) for text in page.locator(".mark").all_text_contents())


def save(page, button):
    """The bytes that a button downloads. Firefox's driver does not report downloads, so the link is read there."""
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            page.click(button)
        return download.value.path().read_bytes()
    page.evaluate("() => { saved = null; URL.createObjectURL = (blob) => { saved = blob; return 'data:,'; } }")
    page.click(button)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return bytes(page.evaluate("async () => [...new Uint8Array(await saved.arrayBuffer())]"))


def save_surely(page):
    """Saves the corrections, and tells the page that the file has arrived."""
    content = save(page, "#save-corrections")
    page.click("#is-saved")
    return content


def listed(page):
    """The numbers on the cards."""
    return [int(text.rpartition("#")[2].strip(")")) for text in page.locator(".card h3").all_text_contents()]


def with_status(page, status):
    page.select_option("#status", status)
    return listed(page)


def rows_of(content):
    return list(csv.reader(content.decode("utf-8-sig").splitlines()))


def load(page, content):
    page.evaluate("document.querySelector('#load-result').replaceChildren()")
    page.set_input_files("#corrections-file", {"name": "theirs.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator("#load-result")).to_contain_text("theirs.csv")
    return page.inner_text("#load-result")


def require_accessible(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="axe-playwright-python is not installed")
    found = axe.Axe().run(page)
    assert not found.violations_count, found.generate_report()


def pinch(page, x, y):
    """Chromium is touched as a phone is. Firefox's driver has no fingers, so the page gets their events."""
    if page.context.browser.browser_type.name == "chromium":
        screen = page.context.new_cdp_session(page)
        screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        for kind, apart in (("touchStart", 20), ("touchMove", 80), ("touchMove", 150), ("touchEnd", 0)):
            fingers = [{"x": x + side * apart, "y": y} for side in (-1, 1) if apart]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        return
    send = "(map, [kind, facts]) => map.dispatchEvent(new PointerEvent(kind, facts))"
    for kind, apart in (("pointerdown", 20), ("pointermove", 150), ("pointerup", 150)):
        for side in (-1, 1):
            facts = {"bubbles": True, "pointerType": "touch", "pointerId": 5 + side}
            page.locator("#map").evaluate(send, [kind, facts | {"clientX": x + side * apart, "clientY": y}])
