"""What is made from a survey: its exports, the crew's list and the programme."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field

from rdd.errors import UserError
from rdd.io.atomic import write_text
from rdd.survey.amounts import parse_amount
from rdd.survey.app.live import LiveSurvey
from rdd.survey.app.pages import to_json
from rdd.survey.app.routes.files import Attached, as_file, download
from rdd.survey.exports.files import export_files
from rdd.survey.exports.results import compile_results
from rdd.survey.names import REPORT, STORE
from rdd.survey.plan.programme import Programme, make_programme
from rdd.survey.plan.rules import EXAMPLE, read_rules, rule_rows, rules_from_rows
from rdd.survey.plan.tables import programme_data
from rdd.survey.plan.writing import write_plan, write_rules
from rdd.survey.report.one_file import write_one_file
from rdd.survey.settings import MOST_PLAN_YEARS
from rdd.survey.store.geopackage import transaction
from rdd.survey.worklist.order import Order
from rdd.survey.worklist.rates import read_rates
from rdd.survey.worklist.stops import list_stops
from rdd.survey.worklist.writing import write_worklist


class Terms(BaseModel):
    budget: str | None = None

    @property
    def amount(self) -> Decimal | None:
        return None if self.budget is None else parse_amount(self.budget, "The budget is")


class ListTerms(Terms):
    order: Order = Order.ROUTE
    top: Annotated[int | None, Field(ge=1)] = None
    rates: Attached | None = None


class PlanTerms(Terms):
    rules: list[dict[str, Any]]
    years: Annotated[int, Field(ge=1, le=MOST_PLAN_YEARS)] = 1

    def programme(self, live: LiveSurvey) -> Programme:
        with live.analysis() as analysis:
            return make_programme(analysis, rules_from_rows(self.rules), self.amount, self.years)


def download_routes(find: Callable[..., LiveSurvey], kept_rules: Path | None) -> APIRouter:
    """`kept_rules` is the file in which the rules that were used last are kept."""
    router, found = APIRouter(prefix="/api"), Depends(find)

    @router.get(f"/exports/{REPORT}")
    def one_file(live: LiveSurvey = found) -> Response:
        with live.analysis() as analysis:
            results = compile_results(analysis)
        return download(REPORT, lambda out: _lacking(len(write_one_file(results, live.folder, out).left_out)))

    @router.get(f"/exports/{STORE}")
    def geopackage(live: LiveSurvey = found) -> Response:
        def write(out: Path) -> None:
            with transaction(live.folder / STORE) as database, closing(sqlite3.connect(out)) as copy:
                database.backup(copy)

        live.publisher.publish()
        return download(STORE, write)

    @router.get("/exports/{file}")
    def export(file: str, live: LiveSurvey = found) -> Response:
        with live.analysis() as analysis:
            if not (text := dict(export_files(compile_results(analysis))).get(file)):
                raise UserError(f"This survey has no {file[:40]}.")
        return Response(text.encode(errors="replace"), media_type="application/octet-stream")

    @router.post("/worklist.{ending}")
    def worklist(
        ending: Literal["xlsx", "csv", "gpx", "kml", "gpkg"], terms: ListTerms, live: LiveSurvey = found
    ) -> Response:
        def write(out: Path) -> str:
            written, missing = write_worklist(out, stops, live.folder)
            costs = [job["cost"] for stop in stops for job in stop["jobs"]] if rates else []
            cost = f", costing {sum(filter(None, costs)):,.2f}" if rates else ""
            notes = [f"{costs.count(None)} jobs have no rate." * (None in costs), _lacking(len(missing))]
            notes.append(f"{len(stops) - written} have no position, and are left out." * (written < len(stops)))
            return " ".join(filter(None, [f"Stops: {len(stops):,}{cost}.", *notes]))

        if terms.top and terms.budget:
            raise UserError("A number of stops and a budget both limit the list: give one of them.")
        if terms.budget and not terms.rates:
            raise UserError("A budget needs costs: choose a file of rates.")
        rates = None
        if terms.rates:
            with as_file(terms.rates.name, terms.rates.content) as file:
                rates = read_rates(file)
        with live.analysis() as analysis:
            stops = list_stops(analysis, rates, terms.top, terms.amount, terms.order)
        return download(f"worklist.{ending}", write)

    @router.post("/plan")
    def plan(terms: PlanTerms, live: LiveSurvey = found) -> Response:
        programme = terms.programme(live)
        if kept_rules:
            write_text(kept_rules, json.dumps(terms.rules))
        return to_json(programme_data(programme))

    @router.post("/plan.{ending}")
    def plan_file(ending: Literal["xlsx", "csv", "gpkg"], terms: PlanTerms, live: LiveSurvey = found) -> Response:
        return download(f"plan.{ending}", lambda out: write_plan(out, terms.programme(live)))

    @router.get("/rules")
    def first_rules() -> Response:
        if kept_rules and kept_rules.exists():
            with suppress(ValueError, UserError):
                return to_json(rule_rows(rules_from_rows(json.loads(kept_rules.read_bytes()))))
        return to_json(rule_rows(EXAMPLE))

    @router.post("/rules")
    def rules_in_file(given: Attached) -> Response:
        with as_file(given.name, given.content) as file:
            return to_json(rule_rows(read_rules(file)))

    @router.post("/rules.xlsx")
    def rules_file(terms: PlanTerms) -> Response:
        return download("rules.xlsx", lambda out: write_rules(out, rules_from_rows(terms.rules)))

    return router


def _lacking(count: int) -> str:
    return f"Pictures that are missing or broken: {count}." if count else ""
