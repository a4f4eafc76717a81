"""`rdd score`: score a prediction file against labels."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd.choices import Split
from rdd.cli.data import Aliases, parse_aliases
from rdd.console import console
from rdd.errors import UserError

NAMES_SHOWN = 20


def command(
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS",
            help="A .jsonl or .csv file from `rdd predict`, a challenge submission, a COCO results file, or "
            "Ultralytics' labels folder.",
        ),
    ],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The labelled dataset's folder.")],
    split: Annotated[
        Literal[Split, "predicted"],
        Option(help="The labelled images to score. predicted means those that have an entry in PREDICTIONS."),
    ] = "val",
    score_thr: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            help="The score threshold for precision, recall and F1, from 0 to 1. "
            "Default: the one that gives the best F1.",
        ),
    ] = None,
    classes: Annotated[
        str | None,
        Option(
            metavar="A,B,...", help="The classes to score. Default: D00, D10, D20, D40 and any other predicted class."
        ),
    ] = None,
    aliases: Aliases = None,
    errors: Annotated[
        bool, Option("--errors", help="Also count each kind of error, and show AP by box size and thinness.")
    ] = False,
    gallery: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a web page that shows the images with the worst errors.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the figures as JSON, in the format of metrics.json.")
    ] = False,
) -> int:
    """Score predictions against labels. Exits with 1 if some labels cannot be read."""
    if score_thr is not None and not 0 <= score_thr <= 1:
        raise UserError(f"--score-thr {score_thr} is out of range: give a value from 0 to 1.")
    if gallery and gallery.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--gallery {gallery} must be a web page: end its name with .html.")

    from rdd.data.contents import counted
    from rdd.predictor.scoring import score_file
    from rdd.scoring.diagnosis import Diagnosis

    scored = score_file(
        predictions, data, split, score_thr, classes.split(",") if classes else None, parse_aliases(aliases)
    )
    missing, unreadable = scored.pairing.missing, [str(problem) for problem in scored.losses]
    if scored.skipped_labels:
        counts = ", ".join(f"{name} {count}" for name, count in scored.skipped_labels.items())
        console.print(f"Labels in {data} that are not scored: {counts}. See --classes.")
    if scored.pairing.unused:
        console.print(
            f"Entries that are not scored, because their image is not in --split {split}: {scored.pairing.unused}"
        )
    if scored.foreign_labels:
        console.print(f"Predicted classes without any label in {data}: {counted(scored.foreign_labels)}. See --alias.")
    _list("Labelled images that lack a prediction (their boxes count as missed)", missing)
    _list("Labels that cannot be used, and are left out of the figures", unreadable)
    diagnosis = Diagnosis(scored.report, scored.pairing.predictions, scored.truths)
    if gallery:
        from rdd.scoring.worst import write_gallery

        write_gallery(diagnosis, gallery)
        console.print(f"The worst images: {gallery}")
    if as_json:
        figures = scored.report.to_dict() | (diagnosis.to_dict() if errors else {})
        lists = {"missing": missing, "unreadable": unreadable}
        print(json.dumps(figures | {key: names for key, names in lists.items() if names}, indent=2))
    else:
        print(scored.report.table())
        if errors:
            print(f"\n{diagnosis.tables()}")
        if unreadable:
            print(f"These figures are incomplete: fix what `rdd data check {data}` lists, and score again.")
    return 1 if unreadable else 0


def _list(title: str, names: list[str]) -> None:
    if names:
        console.print("\n  ".join([f"{title}: {len(names)}", *names[:NAMES_SHOWN]]))
    if len(names) > NAMES_SHOWN:
        console.print(f"  and {len(names) - NAMES_SHOWN} more, which --json lists")
