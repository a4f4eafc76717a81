"""What the app's tests do again and again. Run as a program, it is `rdd` with the paint finder."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np

from survey import outings, painted, simulation

HOLES = [(metres, "D40", 0.9) for metres in (60, 120, 180, 240, 300, 360)]


class Client:
    """Asks the app's own server as its pages do, with the cookie that the printed address sets."""

    def __init__(self, address):
        self.address, self.port, self.cookie = address, urlsplit(address).port, ""
        self.cookie = self.request(f"/?{urlsplit(address).query}").headers["Set-Cookie"].partition(";")[0]

    def request(self, path, body=None, **headers):
        is_json = body is not None and not isinstance(body, bytes)
        usual = {"Cookie": self.cookie, "Content-Type": "application/json" if is_json else "application/octet-stream"}
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = usual | {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, json.dumps(body) if is_json else body, headers)
        answer = connection.getresponse()
        return SimpleNamespace(status=answer.status, headers=answer.headers, content=answer.read())

    def ask(self, path, body=None):
        answer = self.request(path, body)
        assert answer.status == 200, answer.content
        return json.loads(answer.content)

    def mistake(self, path, body=None):
        answer = self.request(path, body)
        assert answer.status == 400, answer.content
        return json.loads(answer.content)["mistake"]

    def page_data(self, name, part="data"):
        page = self.request(f"/surveys/{name}/").content.decode()
        return json.loads(re.search(rf'id="{part}">(.*?)</script>', page)[1])

    def correct(self, name, number, value, field="status"):
        edition = self.page_data(name)["editions"][-1]
        body = {"edition": edition, "id": number, "field": field, "value": value}
        return self.ask(f"/surveys/{name}/api/corrections?version=", body)["events"]

    def finish(self, name, **order):
        self.ask("/api/jobs", {"name": name, **json.loads(json.dumps(order, default=str))})
        return until(lambda: self.ask(f"/api/jobs/{name}"), lambda job: job["state"] not in ("waiting", "running"))


def until(look, is_there=bool):
    for _ in range(1200):
        if is_there(found := look()):
            return found
        time.sleep(0.1)
    raise AssertionError(f"It stayed {found}")


def visit(page, address, path=""):
    page.goto(address.replace("/?", f"/{path}?"))


def compared_town(folder):
    """Defects 1 to 6 are still on High Street, and 7 is new. 8 and 9 are on Low Road, which was not driven before."""
    streets = [outings.road("High Street", (0, 0), (400, 0)), outings.road("Low Road", (400, 0), (400, 300))]
    before = outings.drive(outings.through((0, 0), (400, 0)), [*HOLES, (385, "D20", 0.9)], 1, noise=0.3)
    holes = [*HOLES, (370, "D10", 0.9), (550, "D40", 0.9), (560, "D40", 0.9)]
    now = outings.drive(outings.through((0, 0), (400, 0), (400, 300)), holes, 2, noise=0.3)
    return outings.store(folder, now, roads=streets, earlier=[before])


def film_days(folder):
    """Last year's drive, and two days of this year's. Each is a folder with a video and its track."""
    speeds, times = [(0, 10), (9, 10)], np.arange(0, 8, 1 / 10)
    for name, later, start, holes in (("old", -365, 0, [20]), ("day1", 0, 0, [20, 50]), ("day2", 1, 300, [30])):
        (folder / name).mkdir()
        road = simulation.Road(100)
        for near in holes:
            painted.paint(road, painted.POTHOLE, 0, near)
        painted.film(folder / name / "drive.mp4", road, times, speeds, created=simulation.START + timedelta(later))
        places = [simulation.position(start + 10 * second) for second in range(10)]
        simulation.write_gpx(folder / name / "log.gpx", 86400 * later + np.arange(10), places)
    return folder


@contextmanager
def process(*arguments, stall_at=0):
    """The app in a process of its own, which is killed at the end. Its detector hangs at picture `stall_at`."""
    command = [sys.executable, "-m", __name__, str(stall_at), *map(str, arguments)]
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [Path(__file__).parents[2], *sys.path]))}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | paths) as server:
        try:
            yield SimpleNamespace(address=server.stdout.readline().split()[-1], process=server)
        finally:
            server.kill()


if __name__ == "__main__":
    from itertools import count

    from rdd.cli import app, main

    pictures = count(1)

    def find(pixels):
        time.sleep(600 * (next(pictures) == int(sys.argv[1])))
        return painted.find_paint(pixels)

    app.load_detector = lambda *options: painted.detector(find)
    main(sys.argv[2:])
