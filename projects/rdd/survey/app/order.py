"""The options of `rdd survey`, as the app's form sends them."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from rdd.errors import UserError
from rdd.survey.folder import split_inputs
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.reading import read_footage
from rdd.survey.footage.recordings import Footage
from rdd.survey.intake import Intake
from rdd.survey.locate.roads import GivenRoads
from rdd.survey.locate.summaries import describe_recording
from rdd.survey.run import Additions
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.scan.scanning import PHOTO_SECONDS
from rdd.survey.settings import SurveySettings, require_at_least

WAY_POINTS = 2000


class Order(BaseModel):
    """`sources` are footage, or the folders of surveys to merge into the one called `name`."""

    name: str
    sources: list[Path] = []
    tracks: list[Path] = []
    roads: Path | None = None
    road_name: str | None = None
    since: Path | None = None
    camera_height: float | None = None
    spacing: float | None = None
    offset: float | None = None
    start: datetime | None = None
    time_lapse: float | None = None
    stretch_length: float | None = None

    @property
    def settings(self) -> SurveySettings:
        given = self.model_dump(
            include={"start", "offset", "time_lapse", "camera_height", "spacing"}, exclude_none=True
        )
        return SurveySettings(**given)

    def additions(self, load_detector: Callable[[], DefectFinder]) -> Additions:
        if not (self.sources or self.since or self.roads or self.stretch_length):
            raise UserError("There is nothing to add: choose footage, or another survey.")
        if self.stretch_length is not None:
            require_at_least("stretch_length", self.stretch_length, 1)
        footage, surveys = split_inputs(self.sources)
        if self.roads:
            from rdd.survey.network.reading import check_roads  # GDAL is slow to load

            check_roads(self.roads, self.road_name)
        intake = Intake(footage, self.tracks, self.settings, load_detector) if footage else None
        roads = GivenRoads(self.roads, self.road_name) if self.roads else None
        return Additions(intake, surveys, self.since, roads, self.stretch_length)


def preview(given: Additions) -> dict[str, Any]:
    """What the files say of themselves, before any picture is searched."""
    if not (intake := given.footage):
        return {"recordings": [], "unreadable": [], "way": []}
    return describe_footage(read_footage(intake.sources, intake.tracks, intake.settings))


def describe_footage(footage: Footage) -> dict[str, Any]:
    recordings = [describe_recording(footage, recording) for recording in footage.recordings]
    return {"recordings": recordings, "unreadable": footage.unreadable, "way": list(_way(footage))}


def _way(footage: Footage) -> Iterator[list[float] | None]:
    """The route's points in the order of the scan, each with the share that is done there. None marks a gap."""
    work = [file.duration if isinstance(file, Clip) else PHOTO_SECONDS for file in footage.recording_of]
    total, last = sum(work) or 1, None
    step = max(total / WAY_POINTS, PHOTO_SECONDS)
    for (file, recording), done, seconds in zip(
        footage.recording_of.items(), accumulate(work, initial=0), work, strict=False
    ):
        for video_time in np.arange(-done % step, seconds, step).tolist():
            if not (place := recording.moment(file, video_time)[1]):
                last = None
                continue
            if place.route is None or last != (recording, place.route):
                yield None
            yield [place.longitude, place.latitude, (done + video_time) / total]
            last = recording, place.route
