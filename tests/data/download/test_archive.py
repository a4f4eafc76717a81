"""Against a loopback server that acts like the real one: a redirect to a signed address, byte ranges, and failures."""

import io
import random
import re
import shutil
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from filelock import FileLock

from rdd.data.dataset import load_dataset
from rdd.data.download.archive import download
from rdd.errors import UserError

FILE_BYTES = 20_000


def zipped(files, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def members(folder):
    noise = random.Random(folder)
    return {f"{folder}/train/images/{folder}_{index:06d}.jpg": noise.randbytes(FILE_BYTES) for index in range(10)}


def archive(**folders):
    folders = {name: members(name) for name in ("Czech", "India", "Norway")} | folders
    return zipped({f"RDD2022/{name}.zip": zipped(files, zipfile.ZIP_DEFLATED) for name, files in folders.items()})


def on_disk(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path == "/files/1":
            server.signature += 1
            return self.answer(302, Location=f"/signed/{server.signature}")
        if not self.path.startswith("/signed/"):
            return self.answer(404)
        # A signature is good for one request, and some have expired before they are used.
        signature = int(self.path.rpartition("/")[2])
        if signature <= server.used or signature in server.expired:
            return self.answer(403)
        server.used = signature
        if server.sent >= server.budget:
            return self.answer(503)
        if not server.ranges:
            return self.answer(200)
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        body = server.content[first : last + 1]
        self.answer(206, len(body), **{"Content-Range": f"bytes {first}-{last}/{len(server.content)}"})
        body = body[: min(server.drop_after, server.budget - server.sent)]
        server.sent += len(body)
        with suppress(ConnectionError):
            self.wfile.write(body)

    def answer(self, status, length=0, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("rdd.data.download.ranged.PAUSES_S", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.content = f"http://127.0.0.1:{server.server_port}/files/1", archive()
        server.signature = server.used = server.sent = 0
        server.expired, server.ranges, server.drop_after, server.budget = (), True, 10**9, 10**9
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_the_wanted_folder_is_fetched(server, tmp_path, capsys):
    server.drop_after = 40_000  # so that what the client never reads is not counted
    assert download(["india"], tmp_path, server.url) == ["India"]
    assert on_disk(tmp_path) == members("India")
    assert server.sent < len(server.content) / 2
    assert "CC BY-SA 4.0" in capsys.readouterr().err


def test_requests_do_not_grow_with_the_number_of_files(server, tmp_path):
    files = {f"Czech/{index}.xml": b"<annotation/>" for index in range(300)}
    server.content = archive(Czech=files)
    download(["Czech"], tmp_path, server.url)
    assert on_disk(tmp_path) == files and server.signature < 15


def test_dropped_connections_expired_addresses_and_zip64(server, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1000)
        server.content = archive()
    assert server.content.count(b"PK\x06\x06") == 4
    server.drop_after, server.expired = 15_001, range(1, 1000, 3)
    download(["Norway", "Czech"], tmp_path, server.url)
    assert on_disk(tmp_path) == members("Norway") | members("Czech")


def test_a_broken_off_download_is_invisible_and_resumes(server, tmp_path):
    server.drop_after, server.budget = 10_000, 8 * FILE_BYTES
    with pytest.raises(UserError, match="run the command again to resume"):
        download(["Czech"], tmp_path, server.url)
    assert not (tmp_path / "Czech").exists()
    with pytest.raises(UserError, match="There is no data"):
        load_dataset(tmp_path)

    next(tmp_path.rglob("Czech_000000.jpg")).write_bytes(bytes(FILE_BYTES))
    server.sent, server.budget = 0, 10**9
    download(["Czech"], tmp_path, server.url)
    assert on_disk(tmp_path) == members("Czech")
    assert server.sent < 7 * FILE_BYTES


def test_a_flipped_byte_fails_the_crc(server, tmp_path):
    sound = server.content
    server.content = sound[:50_000] + bytes([sound[50_000] ^ 1]) + sound[50_001:]
    with pytest.raises(UserError, match=r"Bad CRC-32.*Czech_000002"):
        download(["Czech"], tmp_path, server.url)
    assert not (tmp_path / "Czech").exists()
    server.content = sound
    download(["Czech"], tmp_path, server.url)
    assert on_disk(tmp_path) == members("Czech")


@pytest.mark.parametrize("name", ["../x.txt", "Czech/../../x.txt", "{tmp}/x.txt", "..\\x.txt", "C:/x.txt"])
def test_no_member_is_written_outside(server, tmp_path, name):
    server.content = archive(Czech={"Czech/a.txt": b"a", name.format(tmp=tmp_path): b"x"})
    with pytest.raises(UserError, match="outside its folder"):
        download(["Czech"], tmp_path / "data", server.url)
    assert on_disk(tmp_path) == {}


def test_too_little_space_stops_it_before_it_starts(server, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    with pytest.raises(UserError, match="GB free"):
        download(["Czech"], tmp_path, server.url)
    assert on_disk(tmp_path) == {}


def test_a_folder_that_exists_is_left_alone(server, tmp_path):
    (tmp_path / "Czech").mkdir()
    (tmp_path / "Czech/mine.txt").write_bytes(b"mine")
    assert download(["Czech"], tmp_path, server.url) == []
    assert on_disk(tmp_path) == {"Czech/mine.txt": b"mine"} and server.signature == 0


def test_mistakes_and_wrong_servers(server, tmp_path):
    with pytest.raises(UserError, match="Did you mean Czech"):
        download(["Chech"], tmp_path, server.url)
    with pytest.raises(UserError, match=r"no uncompressed Japan\.zip"):
        download(["Japan"], tmp_path, server.url)
    with pytest.raises(UserError, match="404"):
        download(["Czech"], tmp_path, server.url + "0")
    with FileLock(tmp_path / ".download.lock"), pytest.raises(UserError, match="Another download"):
        download(["Czech"], tmp_path, server.url)
    server.ranges = False
    with pytest.raises(UserError, match="does not serve byte ranges"):
        download(["Czech"], tmp_path, server.url)


def test_a_lasting_403_says_what_to_do(server, tmp_path):
    server.expired = range(99)
    with pytest.raises(UserError, match=r"403 Forbidden.*in a browser"):
        download(["Czech"], tmp_path, server.url)
