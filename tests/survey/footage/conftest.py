import pytest

from survey.painted import log


@pytest.fixture
def gpx(tmp_path):
    return log(tmp_path / "track.gpx", range(61), [(0, 10)])
