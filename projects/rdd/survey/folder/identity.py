"""The journal's first line: all that the defects depend on. Clocks, tracks and stretches can be changed afterwards."""

from typing import Any

from rdd.errors import UserError
from rdd.survey.defects.finder import DefectFinder
from rdd.survey.footage.recordings import Footage
from rdd.survey.journal import Journal, fingerprint
from rdd.survey.settings import SurveySettings

FORMAT = 2
MODEL = "model or threshold"
# Set in a survey of version 0.1.0, whose every defect has a number that a browser may hold a rejection under.
KEEP_REPEATS = "keep repeats"


def identify(footage: Footage, detector: DefectFinder, settings: SurveySettings) -> dict[str, Any]:
    """`key` tells this survey's defects from any other's, as in a browser's storage."""
    identity = {
        "format": FORMAT,
        "footage": fingerprint([(footage.name(file.path), file.path.stat().st_size) for file in footage.files]),
        MODEL: model_fingerprint(detector),
        "--spacing": fingerprint(float(settings.spacing)),
        "--whole-frames": fingerprint(settings.whole_frames),
        "bundled options": detector.bundled_options,
        "classes": list(detector.classes),
    }
    # The frames that are chosen, and with them the defects' numbers, depend on the clock and the track at hand.
    pace = [(item.span, [float(route.metres[-1]) for route in item.track.routes]) for item in footage.recordings]
    return identity | {"key": fingerprint([identity, pace])}


def model_fingerprint(detector: DefectFinder) -> str:
    return fingerprint([detector.version, detector.classes, detector.img_size])


def require_same_survey(journal: Journal, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """The bundled model changes with an upgrade. The same command is still the same survey."""
    if stored["format"] != FORMAT:
        raise UserError(f"{journal.out} holds a survey by a later version of this program: upgrade it.")
    same_command = wanted["bundled options"] is not None and all(
        stored[name] == wanted[name] for name in ("bundled options", "classes")
    )
    for name in ("footage", MODEL, "--spacing", "--whole-frames"):
        if stored[name] != wanted[name] and not (name == MODEL and same_command):
            raise differs(journal, name)


def differs(journal: Journal, name: str) -> UserError:
    return UserError(f"{journal.out} holds a survey that differs in its {name}: choose another --out.")
