"""`rdd score`: score a prediction file against labels."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd.console import console
from rdd.errors import UserError

NAMES_SHOWN = 20


def command(
    predictions: Annotated[Path, typer.Argument(help="A .jsonl file, a .csv table or a submission file.")],
    data: Annotated[Path, typer.Argument(help="The labelled dataset.")],
    split: Annotated[Literal["val", "train", "all"], Option(help="Which labelled images count.")] = "val",
    score_thr: Annotated[float | None, Option(help="For precision, recall and F1. Default: the best one.")] = None,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="The classes that count. Default: D00 to D40, and any predicted.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print what metrics.json holds.")] = False,
) -> None:
    """Score predictions against labels."""
    if score_thr is not None and not 0 <= score_thr <= 1:
        raise UserError(f"--score-thr {score_thr} is out of range: give a value from 0 to 1.")

    from rdd.predictor.scoring import score_file

    scored = score_file(predictions, data, split, score_thr, classes.split(",") if classes else None)
    missing = scored.pairing.missing
    if scored.skipped_labels:
        counts = ", ".join(f"{name} {count}" for name, count in scored.skipped_labels.items())
        console.print(f"Labels in {data} that are not scored: {counts}. See --classes.")
    if scored.pairing.unused:
        console.print(f"Entries that are not scored, being for no image of --split {split}: {scored.pairing.unused}")
    if missing:
        console.print(f"Labelled images that lack a prediction, and whose boxes count as missed: {len(missing)}")
        console.print("\n".join(f"  {name}" for name in missing[:NAMES_SHOWN]))
        if len(missing) > NAMES_SHOWN:
            console.print(f"  and {len(missing) - NAMES_SHOWN} more, which --json lists")
    if as_json:
        print(json.dumps(scored.report.to_dict() | ({"missing": missing} if missing else {}), indent=2))
    else:
        print(scored.report.table())
