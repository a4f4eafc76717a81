"""`rdd report`: the report as one file, and served."""

from http.client import HTTPConnection

import pytest

from rdd.cli import main
from rdd.errors import UserError
from rdd.survey.report.page.serving import open_server
from survey.report import town as made_up
from survey.report.browsing import expect


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main(["report", *map(str, args)])
    return stop.value.code


@pytest.fixture
def small(tmp_path):
    return made_up.write_report(tmp_path / "survey", made_up.make_results(5)).report


def test_one_file_shows_its_pictures_away_from_the_folder(page, small, tmp_path, capsys):
    for _ in range(2):
        assert run(small.parent, "--one-file", tmp_path / "phone.html") == 0
    assert "5 pictures" in capsys.readouterr().out
    page.goto((tmp_path / "phone.html").as_uri())
    page.click(".card .photo >> nth=4")
    expect(page.locator("#detail img")).to_have_js_property("naturalWidth", 64)


def test_one_file_replaces_nothing_else_and_names_missing_pictures(small, tmp_path, capsys):
    before = small.read_bytes()
    assert run(small.parent, "--one-file", small) == run(tmp_path, "--serve") == run(small.parent) == 2
    assert small.read_bytes() == before
    (small.parent / "pictures/2.jpg").unlink()
    assert run(small.parent, "--one-file", tmp_path / "phone.html") == 1
    assert "2.jpg is missing" in capsys.readouterr().err.replace("\n", "")


def test_the_server_gives_only_the_report_and_its_pictures_and_only_to_loopback(small, running):
    (small.parent / "notes.txt").write_text("private")
    (small.parent.parent / "outside.jpg").write_text("private")
    server = open_server(small, 0)

    def status(path, host="localhost"):
        connection = HTTPConnection(*server.server_address)
        connection.request("HEAD", path, headers={"Host": host})
        return connection.getresponse().status

    with running(server):
        assert server.server_address[0] == "127.0.0.1"
        assert {status(path) for path in ("/", "/report.html", "/pictures/0.jpg")} == {200}
        assert {status(path) for path in ("/notes.txt", "/pictures/", "/../outside.jpg")} == {404}
        assert status("/", host="example.invalid") == 404
        with pytest.raises(UserError, match="another --port"):
            open_server(small, server.server_port)


def test_a_served_report_sends_a_referrer_for_its_tiles(page, small, running, tiles):
    with running(open_server(small, 0)) as address:
        page.goto(address)
        page.click("#base-map")
        page.fill("#tiles input", f"{tiles.address}/yes/{{z}}/{{x}}/{{y}}.png")
        page.keyboard.press("Enter")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 64)
    assert set(tiles.referrers) == {f"{address}/"}
