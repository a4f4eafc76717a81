"""Browsers and servers, as fixtures for the tests of the report and of the app."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image

# Whatever is not on loopback goes to a proxy on a closed port of it, so the browsers' own calls home end here.
BROWSERS = {
    "chromium": (("chromium",), {"args": ["--disable-gpu", "--disable-quic", "--proxy-server=127.0.0.1:9"]}),
    "firefox": (
        ("firefox", "firefox-esr"),
        {
            "channel": "moz-firefox",
            "firefox_user_prefs": {"network.proxy.type": 1, "network.proxy.failover_direct": False}
            | {f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")}
            | {f"network.proxy.{scheme}_port": 9 for scheme in ("http", "ssl")},
        },
    ),
}


def pytest_generate_tests(metafunc):
    """Tests that are marked `both_browsers` run in Firefox too."""
    if "browser" in metafunc.fixturenames:
        both = metafunc.definition.get_closest_marker("both_browsers")
        metafunc.parametrize("browser", list(BROWSERS) if both else ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def launched():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    playwright.expect.set_options(timeout=30_000)  # for a busy machine
    with playwright.sync_playwright() as driver:
        yield SimpleNamespace(driver=driver, browsers={})


@pytest.fixture
def browser(request, launched):
    programs, options = BROWSERS[name := request.param]
    if not (program := next(filter(None, map(shutil.which, programs)), None)):
        pytest.skip(f"{name} is not on PATH")
    if name not in launched.browsers:
        launched.browsers[name] = launched.driver[name].launch(executable_path=program, **options)
    return launched.browsers[name]


@pytest.fixture
def requests():
    """Every address beyond the disk that a page asked for."""
    return []


@pytest.fixture
def page(browser, requests):
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.on("request", lambda request: request.url.startswith("http") and requests.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert not errors


@pytest.fixture
def running():
    """Runs one of the app's servers until the test ends."""
    started = []

    def run(server):
        started.append((server, thread := threading.Thread(target=server.run)))
        thread.start()
        return server

    yield run
    for server, thread in started:
        server.stop()
        thread.join()


@pytest.fixture
def tiles():
    """A tile server. It refuses /no/ with text, and /blocked/ with a picture, as OpenStreetMap does."""
    tile, referrers = BytesIO(), []
    Image.new("RGB", (256, 256), "green").save(tile, "PNG")

    class TileHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            referrers.append(self.headers["Referer"])
            self.send_response(200 if self.path.startswith("/yes/") else 403)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(b"No" if self.path.startswith("/no/") else tile.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), TileHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(address=f"http://127.0.0.1:{server.server_port}", referrers=referrers)
        server.shutdown()
