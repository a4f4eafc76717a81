"""Adds one survey's records to another's. The order affects only the numbers, and repeating it changes nothing."""

from dataclasses import replace
from pathlib import Path

from rdd.survey.records import Survey, SurveyRun
from rdd.survey.store.pictures import IncomingPictures


def merge_survey(survey: Survey, other: Survey, folder: Path, pictures: IncomingPictures) -> None:
    """Merges `other`, which is in `folder`, into `survey`. An empty survey adopts its defect numbers."""
    survey.edition = survey.edition or other.edition
    for key, edition in other.editions.items():
        held = survey.editions.setdefault(key, edition)
        # An earlier release let a survey grow under one id.
        if held is not edition and all(edition.defects.get(number) == ids for number, ids in held.defects.items()):
            held.defects = edition.defects
    if other.corrections:
        latest_first = sorted(survey.corrections + other.corrections, reverse=True)
        survey.corrections = list({(each.event, each.target): each for each in latest_first}.values())
    for run in other.runs:
        for route in run.routes:
            route.legs = None
        add_run(survey, run, folder, pictures)


def add_run(survey: Survey, run: SurveyRun, folder: Path, pictures: IncomingPictures) -> None:
    """Adds a run. If the survey already holds it, the later placing wins, but no observation is dropped."""
    held = next((each for each in survey.runs if each.key == run.key), None)
    pictures.take(run, folder, held)
    if not held:
        survey.runs.append(run)
        return
    older, newer = sorted((run, held), key=lambda each: (each.placed_at, len(each.observations)))
    known = {each.id for each in newer.observations}
    lacking = [each for each in older.observations if each.id not in known]
    is_moved = older.placed_at != newer.placed_at
    newer.observations += [replace(each, route=None, beside=()) if is_moved else each for each in lacking]
    survey.runs[survey.runs.index(held)] = newer
