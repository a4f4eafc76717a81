"""Imports a folder of version 0.2.0: its findings, a dump of that version's objects, and its journal."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.numbering import group_observations
from rdd.survey.footage.recordings import Footage
from rdd.survey.locate.roads import match_new_routes
from rdd.survey.names import REPORT
from rdd.survey.network.road import Road
from rdd.survey.network.streets import form_streets
from rdd.survey.records import (
    Correction,
    Edition,
    Field,
    FilmedRoute,
    Observation,
    Source,
    Status,
    Survey,
    SurveyRun,
    fingerprint,
)

FINDINGS = ".findings.json"
MODEL = "model or threshold"
PAGE_DATA = re.compile(r'<script type="application/json" id="data">(.*?)</script>')
# Corrections had no time. These make them older than any with a time, and a folder's own newer than inherited ones.
CORRECTED_AT = {"inherited": 1, "reviewed": 2}


def read_survey(folder: Path) -> Survey:
    stored = json.loads((folder / FINDINGS).read_bytes())
    survey = _records(stored, stored["find fields"])
    survey.stretch_length = stored["stretch_length"]
    if stored["roads"] is not None:
        roads = [Road(**each | {"positions": np.array(each["positions"], float)}) for each in stored["roads"]]
        survey.roads = form_streets(roads)
    survey.earlier = stored["earlier"] and _records(stored["earlier"], stored["find fields"])
    match_new_routes(survey)
    layout = Layout(survey)
    _number(survey, layout, None if stored["keep_repeats"] else _shown_numbers(folder))
    if survey.earlier:
        _number(survey.earlier, layout, set())
    return survey


def read_scan(
    header: dict[str, Any], entries: list[dict[str, Any]], footage: Footage
) -> tuple[dict[str, Any], list[dict[str, Any]]] | None:
    """The scan's settings, and the journal's entries. None if the journal is of other footage."""
    if header["footage"] != fingerprint(
        [(footage.name(file.path), file.path.stat().st_size) for file in footage.files]
    ):
        return None
    return {"model": header[MODEL], "bundled_options": header["bundled options"], "classes": header["classes"]}, entries


def identify(run: SurveyRun) -> SurveyRun:
    """Gives a run and its observations ids. The key includes the first finding, as two computers' may differ."""
    for each in run.observations:
        each.box = tuple(round(edge, 5) for edge in each.box)
        each.video_time = each.video_time and round(each.video_time, 3)
    run.command, run.key = run.key, fingerprint([run.key, [(each.score, each.box) for each in run.observations[:1]]])
    for each in run.observations:
        each.identify(run.key)
    run.search = {"model": next(iter(run.models), ""), "spacing": fingerprint(float(run.spacing))}
    return run


def _records(stored: dict[str, Any], fields: Sequence[str]) -> Survey:
    def observations(rows: list[list[Any]]) -> list[Observation]:
        found = (dict(zip(fields, row, strict=True)) for row in rows)
        return [Observation(each.pop("number"), **each) for each in found]

    survey = Survey()
    for drive in stored["drives"]:
        routes = [
            FilmedRoute(np.array(each["positions"], float), each["length"], each["seen"]) for each in drive["routes"]
        ]
        sure, weak = observations(drive["finds"]), observations(drive["weak_finds"])
        sizes = dict.fromkeys(each.source for each in sure) | drive["file_sizes"]
        sources = [Source(None, name, size) for name, size in sizes.items()]
        kept = {name: drive[name] for name in ("samples", "problems", "recordings", "notes", "spacing")}
        run = SurveyRun(drive["key"], drive["classes"], drive["models"], routes, sure, weak, sources, **kept)
        survey.runs.append(identify(run))
    ids = {f"{run.command}:{each.serial}": each.id for run in survey.runs for each in run.observations}
    for table, time in CORRECTED_AT.items():
        for name, (status, class_name) in ((name, each) for name, each in stored[table].items() if name in ids):
            for field, value in ((Field.STATUS, Status(status or Status.OPEN).value), (Field.CLASS, class_name)):
                survey.corrections.append(Correction(time, value, fingerprint([table, field, value]), field, ids[name]))
    return survey


def _shown_numbers(folder: Path) -> set[int]:
    """The defect numbers that the user saw. They were not stored, so only the report has them all."""
    try:
        data = PAGE_DATA.search((folder / REPORT).read_text(encoding="utf-8"))
        return set(json.loads(data[1] if data else "")["defects"].get("id", ()))
    except (OSError, ValueError):
        return set()


def _number(survey: Survey, layout: Layout, shown: set[int] | None) -> None:
    """Numbers the defects as that version did: on from the previous drive, by each defect's lowest observation.

    Each drive, and the survey after each drive, gets an edition, since files of corrections name them. `shown` numbers
    remain separate defects; None means all numbers.
    """
    numbers: dict[str, int] = {}
    lasts = [run.observations[-1].serial if run.observations else 0 for run in survey.runs]
    for index, run in enumerate(survey.runs):
        numbers |= {each.id: sum(lasts[:index]) + each.serial for each in run.observations}
    kept = {each for each, number in numbers.items() if shown is None or number in shown}
    group_of: dict[str, list[str]] = {}
    for ids in (sorted(ids, key=numbers.__getitem__) for ids in group_observations(survey, layout, kept)):
        cut = next((index for index, each in enumerate(ids) if each in kept), 0)  # a shown number is kept
        group_of |= {each: part for part in (ids[:cut], ids[cut:]) for each in part}

    for index, run in enumerate(survey.runs):
        before, serials = sum(lasts[:index]), {each.id: each.serial for each in run.observations}
        own = ([other for other in group_of[each] if other in serials] for each in serials)
        survey.editions[run.command] = Edition(run.command, None, {serials[ids[0]]: ids for ids in own})
        if index:
            so_far = (
                [other for other in group_of[each] if numbers[other] <= before + lasts[index]] for each in serials
            )
            stage = fingerprint(
                [*zip((each.command for each in survey.runs[:index]), lasts, strict=False), run.command]
            )
            defects = {numbers[ids[0]]: ids for ids in so_far}
            survey.editions[stage] = Edition(stage, survey.edition, defects)
        survey.edition = stage if index else run.command
