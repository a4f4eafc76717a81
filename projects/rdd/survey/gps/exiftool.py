"""The GPS inside dash-cam video (Novatek, Garmin, Nextbase and many more), which ExifTool knows how to find."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from datetime import datetime
from math import isnan, nan
from pathlib import Path
from typing import Any

from rdd.errors import UserError
from rdd.survey.gps.embedded import EmbeddedFix
from rdd.survey.times import to_seconds

TAGS = ("-GPSDateTime", "-GPSLatitude", "-GPSLongitude", "-SampleTime", "-Warning")
STREAM_SUFFIXES = (".ts", ".mts", ".m2ts")
# Each release reads more cameras. This one is of March 2025.
RECENT_VERSION = 13.25
# Where a camera wrote no GPS time, ExifTool makes one up from the creation time, and warns so.
MADE_UP_TIME = "Approximating GPSDateTime"


def find_exiftool() -> str | None:
    return shutil.which("exiftool")


def old_version(program: str) -> str | None:
    """ExifTool's version if it is older than RECENT_VERSION, otherwise None."""
    version = subprocess.run([program, "-config", "", "-ver"], capture_output=True).stdout.decode(errors="replace")
    with suppress(ValueError):
        return version.strip() if float(version) < RECENT_VERSION else None
    return None


def read_with_exiftool(program: str, path: Path, camera_time: float | None) -> list[EmbeddedFix]:
    """A video's fixes. Most cameras do not record a fix's place in the video, so its `video_time` is NaN."""
    # -ee3 finds streams that no table lists. In an MP4 file it would only parse every frame.
    depth = "-ee3" if path.suffix.lower() in STREAM_SUFFIXES else "-ee"
    command = [program, "-config", "", depth, "-api", "LargeFileSupport=1", "-n", "-json", "-a", "-G3:4", *TAGS]
    # Pass the name on standard input, as Windows' command line loses letters. That fails for a name with a line break.
    name = os.fsencode(path.absolute())
    command += [str(path.absolute())] if b"\n" in name else ["-charset", "filename=utf8", "-@", "-"]
    # It reads some cameras' stamps in the computer's zone.
    done = subprocess.run(command, input=name, capture_output=True, env=os.environ | {"TZ": "UTC"})
    try:
        (tags,) = json.loads(done.stdout.decode(errors="replace"))
    except ValueError as error:
        raise UserError(f"ExifTool could not read it, and ended with status {done.returncode}") from error
    samples: dict[str, dict[str, Any]] = {}
    for key, value in tags.items():
        group, tag = key.partition(":")[0], key.rpartition(":")[2]
        if group.startswith("Doc"):
            samples.setdefault(group, {})[tag] = value
    fixes = [fix for sample in samples.values() if (fix := _fix(sample))]
    if any(key.endswith("Warning") and MADE_UP_TIME in str(value) for key, value in tags.items()):
        played = (fix.utc - (camera_time or nan) if isnan(fix.video_time) else fix.video_time for fix in fixes)
        return [fix._replace(video_time=seconds, utc=nan) for fix, seconds in zip(fixes, played, strict=True)]
    return fixes


def _fix(sample: dict[str, Any]) -> EmbeddedFix | None:
    utc = nan
    with suppress(KeyError, ValueError):
        utc = to_seconds(datetime.fromisoformat(str(sample["GPSDateTime"]).replace(":", "-", 2)))
    with suppress(KeyError, ValueError):
        video_time = float(sample.get("SampleTime", nan))
        return EmbeddedFix(video_time, utc, float(sample["GPSLatitude"]), float(sample["GPSLongitude"]))
    return None
