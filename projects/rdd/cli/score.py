"""`rdd score`: score a prediction file against labels."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd.cli.data import Aliases, parse_aliases
from rdd.console import console
from rdd.errors import UserError

NAMES_SHOWN = 20


def command(
    predictions: Annotated[
        Path,
        typer.Argument(help="Our .jsonl or .csv, a submission, COCO's results JSON, or Ultralytics' labels folder."),
    ],
    data: Annotated[Path, typer.Argument(help="The labelled dataset.")],
    split: Annotated[Literal["val", "train", "all", "predicted"], Option(help="Which labelled images count.")] = "val",
    score_thr: Annotated[float | None, Option(help="For precision, recall and F1. Default: the best one.")] = None,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="The classes that count. Default: D00 to D40, and any predicted.")
    ] = None,
    aliases: Aliases = None,
    errors: Annotated[bool, Option("--errors", help="Also the kinds of error, and AP by size and thinness.")] = False,
    gallery: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page of the worst images.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print what metrics.json holds.")] = False,
) -> int:
    """Score predictions against labels. Exits with 1 if some of those cannot be read."""
    if score_thr is not None and not 0 <= score_thr <= 1:
        raise UserError(f"--score-thr {score_thr} is out of range: give a value from 0 to 1.")
    if gallery and gallery.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--gallery {gallery} is to be one web page: end its name with .html.")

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
        console.print(f"Entries that are not scored, being for no image of --split {split}: {scored.pairing.unused}")
    if scored.foreign_labels:
        console.print(f"Predicted classes that {data} has no label of: {counted(scored.foreign_labels)}. See --alias.")
    _list("Labelled images that lack a prediction, and whose boxes count as missed", missing)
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
            print(f"These figures are incomplete: mend what `rdd data check {data}` lists, and score again.")
    return 1 if unreadable else 0


def _list(title: str, names: list[str]) -> None:
    if names:
        console.print("\n  ".join([f"{title}: {len(names)}", *names[:NAMES_SHOWN]]))
    if len(names) > NAMES_SHOWN:
        console.print(f"  and {len(names) - NAMES_SHOWN} more, which --json lists")
