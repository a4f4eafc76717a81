"""`rdd review`: apply corrections to a survey, and turn them into training data."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli.survey import require_extra, show_results
from rdd.console import console
from rdd.errors import UserError


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The folder of a survey.")],
    corrections: Annotated[Path, Argument(metavar="CORRECTIONS", help="A CSV file, as the report saves it.")],
    footage: Annotated[Path | None, Option(metavar="DIR", help="Where the survey's videos and photos are.")] = None,
    labels: Annotated[Path | None, Option(metavar="DIR", help="A new folder for the reviewed frames.")] = None,
) -> int:
    """Apply rejections, confirmations, new classes and repairs to every result of a survey."""
    if (footage is None) != (labels is None):
        raise UserError("--labels takes its frames from --footage: give both, or neither.")
    require_extra()
    from rdd.survey.review.applying import review_survey

    review = review_survey(survey, corrections, footage, labels)
    defects = [defect["properties"] for defect in review.results.defects]
    counts = Counter(defect["status"] for defect in defects if defect["status"])
    counts.update("reclassified" for defect in defects if defect["class"] != defect["detected_class"])
    print("Corrections: " + (", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "none"))
    show_results(review.results)
    if review.missing:
        console.print(f"Left out: {review.missing} reviewed frames, whose files are not in {footage}.")
    if review.labels:
        for error in review.labels.unreadable:
            console.print(f"Left out: {error}")
        print(f"Wrote {review.labels.images:,} images and {review.labels.boxes:,} model-labelled boxes to {labels}")
    return 1 if review.missing or (review.labels and review.labels.unreadable) else 0
