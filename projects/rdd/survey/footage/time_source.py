"""The sources of a picture's time."""

from enum import Enum


class TimeSource(Enum):
    """Each value is the wording in the command's output and in the report."""

    GPS = "GPS time"
    OTHER_CLIPS = "the camera's clock, set by the GPS time of other clips"
    CAMERA_CLOCK = "the camera's clock"
    CAMERA_CLOCK_AS_UTC = "the camera's clock, taken as UTC"
    CLOCK_AT_THE_END = "the camera's clock at the clip's end"
    FILE_NAME = "the time in the file's name, taken as UTC"
    START_OPTION = "--start"

    @property
    def is_cameras_own(self) -> bool:
        return self not in (TimeSource.GPS, TimeSource.OTHER_CLIPS, TimeSource.START_OPTION)
