"""`rdd report`: a survey's report as one file, or served to this computer's browser."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli.survey import require_extra, show_missing
from rdd.console import console
from rdd.errors import UserError


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The survey's folder.")],
    one_file: Annotated[
        Path | None,
        Option(
            metavar="FILE.html",
            help="Write the report as one file with the defects' pictures inside, for example to send to a phone.",
        ),
    ] = None,
    serve: Annotated[
        bool,
        Option(
            "--serve", help="Serve the report to this computer only. Corrections are then saved directly in the survey."
        ),
    ] = False,
    port: Annotated[int, Option(metavar="PORT", min=0, max=65535, help="For --serve: the port to listen on.")] = 8000,
) -> int:
    """Write a survey's report as one file, or serve it."""
    require_extra()
    from rdd.survey.exports.results import compile_results
    from rdd.survey.names import REPORT
    from rdd.survey.publish import open_analysis
    from rdd.survey.report.one_file import write_one_file

    folder, missing = survey.parent if survey.suffix == ".html" else survey, []
    if not (one_file or serve):
        raise UserError(f"Give --one-file FILE.html or --serve. To read the report, just open {folder / REPORT}.")
    if one_file:
        packed = write_one_file(compile_results(open_analysis(folder)), folder, one_file)
        show_missing(missing := [folder / name for name in packed.left_out])
        print(f"Report: {one_file} ({packed.pictures} pictures, {one_file.stat().st_size / 1e6:.1f} MB)")
    if serve:
        from rdd.survey.app.server import serve_survey

        server = serve_survey(folder, port)
        print(f"Report: {server.address}", flush=True)
        console.print("Corrections go straight into the survey. Ctrl-C stops serving.")
        server.run()
    return 1 if missing else 0
