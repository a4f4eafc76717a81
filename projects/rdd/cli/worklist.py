"""`rdd worklist`: the spot repairs of a survey, as a crew's stops."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli.survey import require_extra, show_missing
from rdd.console import console
from rdd.errors import UserError
from rdd.survey.worklist.order import Order


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The survey's folder.")],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="The list to write: a new .xlsx or .csv table, a .gpx or .kml file for a phone, or a .gpkg file for "
            "a GIS.",
        ),
    ],
    top: Annotated[
        int | None, Option(metavar="N", min=1, help="List only the N worst stops. Default: all stops.")
    ] = None,
    budget: Annotated[
        str | None,
        Option(
            metavar="AMOUNT",
            help="List the worst stops until this amount is spent, in the currency of your rates. Needs --rates.",
        ),
    ] = None,
    rates: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your prices: a .csv or .xlsx table with the columns class, unit and rate."),
    ] = None,
    order: Annotated[
        Order, Option(help="The order of the stops. worst puts the worst first, and route gives a short way to drive.")
    ] = Order.WORST,
) -> int:
    """List a survey's spot repairs for a crew. The list has one row for each place to stop."""
    if top and budget is not None:
        raise UserError("--top and --budget both limit the list: give one of them.")
    if budget is not None and not rates:
        raise UserError("--budget needs costs: add --rates, a CSV table with class, unit and rate.")
    require_extra()
    from rdd.survey.amounts import parse_amount
    from rdd.survey.publish import open_analysis
    from rdd.survey.worklist.jobs import LONGEST_SPOT_METRES, long_cracks
    from rdd.survey.worklist.rates import read_rates
    from rdd.survey.worklist.stops import list_stops
    from rdd.survey.worklist.writing import write_worklist

    limit = None if budget is None else parse_amount(budget, "--budget is")
    prices = read_rates(rates) if rates else None
    analysis = open_analysis(survey)
    stops = list_stops(analysis, prices, top, limit, order)
    jobs = [job for stop in stops for job in stop["jobs"]]
    written, missing = write_worklist(out, stops, survey)
    show_missing(missing)
    if written < len(stops):
        console.print(f"{len(stops) - written} jobs have no position, and are left out: an .xlsx file lists them.")
    if long := len(long_cracks(analysis)):
        console.print(
            f"{long} cracks are over {LONGEST_SPOT_METRES} m long, so they are not spot repairs: see `rdd plan`."
        )
    if rates and (unpriced := [job for job in jobs if job["cost"] is None]):
        lacking = ", ".join(sorted({f"{job['class']} ({job['unit']})" for job in unpriced}))
        console.print(f"{len(unpriced)} jobs have no cost: {rates} has no rate for {lacking}.")
    print(f"Jobs: {len(jobs)}" + (f", costing {sum(job['cost'] or 0 for job in jobs):,.2f}" if rates else ""))
    print(f"Stops: {len(stops)}")
    print(f"Work list: {out}")
    return 1 if missing else 0
