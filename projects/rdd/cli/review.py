"""`rdd review`: apply corrections to a survey, and turn them into training data."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rdd.cli.survey import require_extra, show_results
from rdd.console import console
from rdd.errors import UserError

if TYPE_CHECKING:
    from rdd.survey.review.applying import Review


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The survey's folder.")],
    corrections: Annotated[
        Path,
        Argument(
            metavar="CORRECTIONS",
            help="A .csv or .xlsx file: corrections saved from the report, or a filled-in copy of defects.csv, "
            "stretches.csv or a work list.",
        ),
    ],
    footage: Annotated[
        Path | None, Option(metavar="DIR", help="For --labels: the folder that holds the survey's videos and photos.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also write the reviewed frames to this new folder, as a Pascal VOC dataset for training. "
            "Needs --footage.",
        ),
    ] = None,
) -> int:
    """Apply a file of corrections to a survey.

    Corrections are rejections, confirmations, classes, repairs and ratings.
    """
    if (footage is None) != (labels is None):
        raise UserError("--labels takes its frames from --footage: give both, or neither.")
    require_extra()
    from rdd.survey.review.applying import review_survey
    from rdd.survey.review.labels import write_labels

    review = review_survey(survey, corrections)
    show_effects(review)
    defects = [defect["properties"] for defect in review.published.results.defects]
    counts = Counter(defect["status"] for defect in defects if defect["status"])
    counts.update("reclassified" for defect in defects if defect["class"] != defect["detected_class"])
    print("Corrections: " + (", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "none"))
    show_results(review.published)
    if not (footage and labels):
        return 0
    written, missing = write_labels(review.analysis.defects, review.analysis.classes, footage, labels)
    if missing:
        console.print(f"Left out: {missing} reviewed frames, whose files are not in {footage}.")
    for error in written.unreadable:
        console.print(f"Left out: {error}")
    print(f"Wrote {written.images:,} images and {written.boxes:,} model-labelled boxes to {labels}")
    return 1 if missing or written.unreadable else 0


def show_effects(review: "Review") -> None:
    from rdd.survey.analysis.rating import Basis
    from rdd.survey.records import Field, Status
    from rdd.survey.review.applying import Effect
    from rdd.survey.times import format_time

    def in_words(field: Field, value: str) -> str:
        return value if field is Field.STATUS else f"class {value}" if value else "the detected class"

    changed: dict[str, list[str]] = {}
    for applied, defect in review.applied:
        decision, winner = applied.decision, applied.winner
        wanted = in_words(decision.field, decision.value)
        if winner:
            later = f"{in_words(winner.field, winner.value)}, at {format_time(winner.time)}"
            print(
                f"Lost: {decision.where} says {wanted} for defect {defect.number}, but a later decision says {later}."
            )
        elif decision.field is Field.STATUS and defect.is_open and decision.value in (Status.REJECTED, Status.REPAIRED):
            print(f"Still open: defect {defect.number} was {wanted}, but another drive has seen damage there.")
        elif applied.effect is Effect.CHANGED:
            changed.setdefault(wanted, []).append(str(defect.number))
    for wanted, numbers in changed.items():
        print(f"Changed to {wanted}: defect{'s' * (len(numbers) > 1)} {', '.join(numbers)}")
    for where, rating, stretch in review.rated:
        if stretch.rating and stretch.rating.value != rating.value:
            later = f"{stretch.rating.value or 'none'}, at {format_time(stretch.rating.time)}"
            print(
                f"Lost: {where} rates stretch {stretch.id} {rating.value or 'none'}, but a later rating says {later}."
            )
        elif rating.value and stretch.basis is not Basis.BY_HAND:
            print(f"Lost: {where} rates stretch {stretch.id} {rating.value}, but a later drive has measured it.")
        else:
            print(f"Stretch {stretch.id} is {stretch.condition}" + (", by hand." if rating.value else " again."))
    if not (changed or review.rated):
        print("No defect changed.")
