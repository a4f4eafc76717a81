"""Whom the server answers, what it gives out, and how it starts."""

import configparser
import shlex
import sys
from pathlib import Path

import pytest

from rdd.errors import UserError
from rdd.survey.app.server import serve_survey
from survey import outings
from survey.app import visiting

ADDRESSES = ["/", "/api/surveys", "/api/files?kind=footage", "/surveys/town/", "/surveys/town/api/exports/defects.csv"]


def test_only_the_printed_token_lets_a_request_in(client, town):
    picture = f"/surveys/town/{outings.rows(town / 'defects.csv')[0]['picture']}"
    name = client.cookie.partition("=")[0]
    for address in [*ADDRESSES, picture]:
        assert client.request(address).status == 200
        assert {client.request(address, Cookie=cookie).status for cookie in ("", f"{name}=", f"{name}=wrong")} == {403}
    assert {client.request(f"/?token={token}", Cookie="").status for token in ("", "wrong", "%C3%A9")} == {403}
    assert client.request("/api/quit", {}, Cookie="").status == 403
    cookie = client.request("/?" + client.address.partition("?")[2]).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie


def test_another_origin_or_host_is_refused_even_with_the_token(client, town):
    foreign = [{"Origin": origin} for origin in ("http://example.invalid", "null", "http://127.0.0.1:1")]
    foreign += [{"Host": f"example.invalid:{client.port}"}, {"Sec_Fetch_Site": "same-site"}]
    correction = {"edition": outings.survey_id(town), "id": 1, "field": "status", "value": "rejected"}
    for headers in foreign:
        assert {client.request(address, **headers).status for address in ADDRESSES} == {403}
        assert client.request("/surveys/town/api/corrections?version=", correction, **headers).status == 403
    assert client.request("/?" + client.address.partition("?")[2], Host="example.invalid").status == 403
    assert client.page_data("town", "live")["changes"]["rows"] is None
    assert client.request("/", Host=f"localhost:{client.port}", Origin=f"http://localhost:{client.port}").status == 200


def test_no_file_is_given_out_but_a_surveys_own(client, town, tmp_path):
    linked = town / outings.rows(town / "defects.csv")[0]["picture"]
    for other in (tmp_path / "outside.jpg", town / "pictures/holiday.jpg", town / "notes.csv"):
        other.write_bytes(outings.picture())
    linked.unlink()
    linked.symlink_to(tmp_path / "outside.jpg")
    visiting.compared_town(tmp_path / "elsewhere")
    inside = ["pictures/holiday.jpg", f"pictures/{linked.name}", "notes.csv", "api/exports/notes.csv", "survey.gpkg"]
    inside += ["../../outside.jpg", "pictures/..%2F..%2F..%2Foutside.jpg", "pictures/"]
    addresses = [f"/surveys/town/{name}" for name in inside] + ["/surveys/..%2Felsewhere/", "/surveys/../", "/docs"]
    assert {client.request(address).status for address in addresses} <= {400, 404}


@pytest.mark.parametrize("name", ["", "..", "../out", "a/b", "a\\b", ".hidden", "nul", "end.", "x" * 200])
def test_a_new_survey_stays_in_the_folder(client, tmp_path, name):
    assert "cannot be a folder's name" in client.mistake("/api/jobs", {"name": name, "sources": [str(tmp_path)]})
    assert [path.name for path in tmp_path.rglob("*")] == ["surveys"]


def test_the_chooser_lists_folders_and_the_files_of_one_kind(client, days):
    def names(kind, path):
        listing = client.ask(f"/api/files?kind={kind}&path={path}")
        return [each["name"] for each in listing["folders"] + listing["files"]]

    assert names("footage", days) == ["day1", "day2", "old"]
    assert (names("footage", days / "old"), names("track", days / "old/drive.mp4")) == (["drive.mp4"], ["log.gpx"])
    assert "cannot be opened" in client.mistake(f"/api/files?kind=track&path={days}/none")


def test_one_survey_is_served_alone_with_its_pictures_at_their_addresses(town, running):
    client = visiting.Client(running(serve_survey(town, 0)).address)
    picture = outings.rows(town / "defects.csv")[0]["picture"]
    assert client.request(f"/{picture}").content == (town / picture).read_bytes()
    assert client.request("/report.html").status == 200
    assert {client.request(path).status for path in ("/api/files?kind=track", "/api/surveys", "/new")} == {404}
    with pytest.raises(UserError, match="another --port"):
        serve_survey(town, client.port)


@pytest.mark.slow
def test_the_command_prints_its_address_and_quit_ends_it_with_the_exports_written(town):
    with visiting.process("app", town, "--no-browser") as server:
        assert server.address.startswith("http://127.0.0.1:") and "/?token=" in server.address
        client = visiting.Client(server.address)
        client.correct("town", 1, "rejected")
        client.ask("/api/quit", {})
        assert server.process.wait(60) == 0
    assert outings.rows(town / "defects.csv")[0]["id"] == "2"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a desktop entry")
def test_the_shortcut_starts_the_app_for_its_folder(rdd, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_DATA_HOME", "XDG_DESKTOP_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert rdd('app Straßen"100% --shortcut')[0] == 0
    (path,) = (tmp_path / "Desktop").iterdir()
    (entry := configparser.RawConfigParser()).read(path, encoding="utf-8")
    command = shlex.split(entry["Desktop Entry"]["Exec"].replace("\\\\", "\\").replace("%%", "%"))
    assert command == [sys.executable, "-m", "rdd", "app", str(tmp_path / 'Straßen"100%')]
    assert Path(entry["Desktop Entry"]["Icon"]).is_file() and path.stat().st_mode & 0o100
