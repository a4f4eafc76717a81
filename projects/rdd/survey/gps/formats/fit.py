"""FIT, from bicycle computers, watches and Garmin's VIRB cameras."""

from collections import defaultdict
from io import BytesIO
from typing import Any

import fitdecode
import numpy as np

from rdd.survey.gps.log import PLANNED_ROUTE, BrokenLog, GpsLog

DEGREES_PER_SEMICIRCLE = 180 / 2**31
FIT_EPOCH = 631_065_600
# A smaller timestamp counts from when the device was switched on.
FIRST_DATE = 0x10000000
COURSE_FILE = 6
MESSAGES = ("file_id", "record", "gps_metadata", "timestamp_correlation")
Message = dict[str, Any]


def read_fit(content: bytes) -> GpsLog:
    log, messages = GpsLog(), defaultdict(list)
    lenient = {"check_crc": fitdecode.CrcCheck.DISABLED, "error_handling": fitdecode.ErrorHandling.IGNORE}
    try:
        for frame in fitdecode.FitReader(BytesIO(content), processor=None, **lenient):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name in MESSAGES:
                messages[frame.name].append({f.name: f.raw_value for f in frame.fields if f.raw_value is not None})
    except Exception:  # damaged data raises many unrelated types
        log.damaged = True
    if any(message.get("type") == COURSE_FILE for message in messages["file_id"]):
        raise BrokenLog(PLANNED_ROUTE)
    placed = (
        [message for message in messages[name] if {"position_lat", "position_long"} <= message.keys()]
        for name in ("record", "gps_metadata")
    )
    switched_on = _switched_on(messages["timestamp_correlation"], messages["gps_metadata"])
    for fix in max(placed, key=len):
        seconds = _seconds(fix, "timestamp") if "timestamp" in fix else fix.get("utc_timestamp", np.nan)
        if (seconds := seconds + (switched_on if seconds < FIRST_DATE else 0)) >= FIRST_DATE:
            angles = fix["position_lat"] * DEGREES_PER_SEMICIRCLE, fix["position_long"] * DEGREES_PER_SEMICIRCLE
            log.rows.append((FIT_EPOCH + seconds, *angles))
        else:
            log.bad_points += 1
    return log


def _seconds(message: Message, name: str) -> float:
    fraction = message.get(f"{name}_ms", 0) / 1000 or message.get(f"fractional_{name}", 0) / 32768
    return message[name] + fraction


def _switched_on(correlations: list[Message], fixes: list[Message]) -> float:
    """The time at which the device was switched on, or NaN."""
    for message in reversed(correlations):
        if "system_timestamp" in message and message.get("timestamp", 0) >= FIRST_DATE:
            return _seconds(message, "timestamp") - _seconds(message, "system_timestamp")
    dated = [fix for fix in fixes if "timestamp" in fix and fix.get("utc_timestamp", 0) >= FIRST_DATE]
    # The UTC is rounded down to whole seconds, so the fixes early in a second are the most exact.
    differences = [fix["utc_timestamp"] - _seconds(fix, "timestamp") for fix in dated]
    return float(np.quantile(differences or [np.nan], 0.95, method="higher"))
