"""FIT, from bicycle computers and watches."""

from datetime import datetime
from io import BytesIO

import fitdecode

from rdd.survey.gps.log import GpsLog

DEGREES_PER_SEMICIRCLE = 180 / 2**31


def read_fit(content: bytes) -> GpsLog:
    log = GpsLog()
    lenient = {"check_crc": fitdecode.CrcCheck.DISABLED, "error_handling": fitdecode.ErrorHandling.IGNORE}
    try:
        for frame in fitdecode.FitReader(BytesIO(content), **lenient):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                moment, latitude, longitude = (
                    frame.get_value(name, fallback=None) for name in ("timestamp", "position_lat", "position_long")
                )
                if isinstance(moment, datetime) and latitude is not None and longitude is not None:
                    log.rows.append(
                        (moment.timestamp(), latitude * DEGREES_PER_SEMICIRCLE, longitude * DEGREES_PER_SEMICIRCLE)
                    )
    except Exception:  # damaged data lets many kinds through, with no common base
        log.damaged = True
    return log
