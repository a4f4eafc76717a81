import os

import pytest

from rdd.io import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RDD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_result_is_made_once_per_key():
    assert [cache.cached((key,), lambda made=made: made) for key, made in [(1, b"a"), (1, b"b"), (2, b"c")]] == [
        b"a",
        b"a",
        b"c",
    ]


@pytest.mark.parametrize("kept", [0, 4, -1])
def test_a_damaged_entry_is_made_again(folder, kept):
    cache.cached((1,), lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:kept])
    assert cache.cached((1,), lambda: b"second") == b"second"


def test_a_cache_that_cannot_be_written_costs_only_time(folder, capsys):
    folder.write_text("in the way")
    assert cache.cached((1,), lambda: b"made") == b"made"
    assert "RDD_CACHE_DIR" in capsys.readouterr().err


def test_the_least_recently_used_entry_makes_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    for key in (1, 2):
        cache.cached((key,), lambda: bytes(100))
    (folder / "theirs.compiled").write_bytes(bytes(999))
    for entry in folder.iterdir():
        os.utime(entry, (0, 0))
    cache.cached((1,), bytes)
    cache.cached((3,), lambda: bytes(100))
    assert [len(cache.cached((key,), lambda: b"new")) for key in (1, 3, 2)] == [100, 100, 3]
    assert (folder / "theirs.compiled").exists()
