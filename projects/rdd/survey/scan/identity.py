"""All that the findings of a search depend on. Clocks, tracks and stretches can be changed afterwards."""

from pathlib import Path
from typing import Any

from rdd.errors import UserError
from rdd.survey.records import fingerprint
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.settings import SurveySettings

OPTIONS = {"model": "model or threshold", "spacing": "--spacing", "whole_frames": "--whole-frames", "blur": "--no-blur"}


def describe_search(detector: DefectFinder, settings: SurveySettings) -> dict[str, Any]:
    return {
        "model": model_fingerprint(detector),
        "spacing": fingerprint(float(settings.spacing)),
        "whole_frames": fingerprint(settings.whole_frames),
        "blur": settings.blur,
        "bundled_options": detector.bundled_options,
        "classes": list(detector.classes),
    }


def model_fingerprint(detector: DefectFinder) -> str:
    return fingerprint([detector.version, detector.classes, detector.img_size])


def require_same_search(out: Path, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Refuses if a stored setting differs. A newer bundled model is allowed, if its options are the same."""
    stored = wanted | stored
    same_command = wanted["bundled_options"] is not None and all(
        stored[name] == wanted[name] for name in ("bundled_options", "classes")
    )
    for name, option in OPTIONS.items():
        if stored[name] != wanted[name] and not (name == "model" and same_command):
            raise UserError(
                f"{out} would hold this footage twice, because an earlier survey of it differs in its {option}: "
                "to survey it again, give only the footage, with another --out."
            )
