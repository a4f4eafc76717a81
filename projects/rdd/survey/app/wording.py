"""The commands' messages, in the words of the app's forms."""

import errno
import re

from fastapi.exceptions import RequestValidationError

# Each option's field, as the forms label it.
FIELDS = {
    "budget": "Budget",
    "camera-height": "Camera height",
    "offset": "Clock error",
    "out": "Name",
    "rates": "Rates",
    "road-name": "Column of street names",
    "roads": "Roads",
    "rules": "Rules",
    "since": "Earlier survey",
    "start": "Time of the first picture",
    "stretch-length": "Stretch length",
    "time-lapse": "Time-lapse factor",
    "top": "Number of stops",
    "track": "GPS track",
    "years": "Years",
}
OPTION = re.compile(rf"(?<!\S)(\(?)--({'|'.join(FIELDS)})\b")


def reword(message: str) -> str:
    return OPTION.sub(lambda match: f"{match[1]}“{FIELDS[match[2]]}”", message)


def explain(error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return f"“{str(first['loc'][-1]).replace('_', ' ').capitalize()}” cannot be used. {first['msg']}."
    if isinstance(error, OSError):
        return f"{error}: {'free some space' if error.errno == errno.ENOSPC else 'check the path and its permissions'}."
    return reword(str(error))
