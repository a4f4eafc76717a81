import errno

import pytest

from data_builders import build, snapshot
from rdd.io.atomic import atomic_path, new_folder, write_text


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_nothing_behind(tmp_path, error):
    before = snapshot(build(tmp_path, {"a.txt": "earlier"}))
    with pytest.raises(type(error)), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise error
    with pytest.raises(type(error)), new_folder(tmp_path / "new") as partial:
        (partial / "a.txt").write_text("half")
        raise error
    assert snapshot(tmp_path) == before


def test_the_longest_name_is_written_and_an_error_names_the_target(tmp_path):
    write_text(tmp_path / ("a" * 255), "text")
    assert (tmp_path / ("a" * 255)).read_text() == "text"
    with pytest.raises(OSError, match=r"full: '.*b\.txt'$"), atomic_path(tmp_path / "b.txt"):
        raise OSError(errno.ENOSPC, "full")
