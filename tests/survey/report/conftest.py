import pytest

from survey.browsers import *  # noqa: F403
from survey.report import town as made_up


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    return made_up.write_report(tmp_path_factory.mktemp("town"), made_up.make_results())
