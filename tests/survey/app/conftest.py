import pytest

from rdd.survey.app.example.town import write_example
from rdd.survey.app.server import serve_folder
from rdd.survey.app.workspace import Workspace
from survey import painted
from survey.app import visiting
from survey.browsers import *  # noqa: F403


@pytest.fixture
def app(tmp_path, running):
    """The app for the folder `surveys`, with the paint finder."""
    return running(serve_folder(Workspace(tmp_path / "surveys", painted.detector), 0))


@pytest.fixture
def client(app):
    return visiting.Client(app.address)


@pytest.fixture
def town(tmp_path):
    return visiting.compared_town(tmp_path / "surveys/town")


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    write_example(folder := tmp_path_factory.mktemp("example") / "example")
    return folder


@pytest.fixture(scope="session")
def days(tmp_path_factory):
    return visiting.film_days(tmp_path_factory.mktemp("cards"))
