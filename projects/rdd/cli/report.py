"""`rdd report`: a survey's report as one file, or served to this computer's browser."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.console import console
from rdd.errors import UserError


def command(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="A survey's folder.")],
    one_file: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write the report with its pictures inside, to send to a phone.")
    ] = None,
    serve: Annotated[
        bool, Option("--serve", help="Serve the report to this computer alone, so that OpenStreetMap gives it a map.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, help="The port to serve on.")] = 8000,
) -> int:
    """Write a survey's report as one file, or serve it."""
    report = survey if survey.suffix == ".html" else survey / "report.html"
    if not report.is_file():
        raise UserError(f"There is no {report}: name the --out folder of a finished survey.")
    if not (one_file or serve):
        raise UserError(f"Give --one-file FILE.html or --serve. To read the report, just open {report}.")
    status = pack(report, one_file) if one_file else 0
    if serve:
        serve_until_interrupted(report, port)
    return status


def pack(report: Path, target: Path) -> int:
    if not find_spec("jinja2"):
        raise UserError('A report needs jinja2: run `pip install ".[survey]"` in the project\'s folder.')
    from rdd.survey.report.page.one_file import write_one_file

    packed = write_one_file(report, target)
    for name in packed.left_out:
        console.print(f"Skipped: {report.parent / name} is missing or cannot be read.")
    print(f"Report: {target} ({packed.pictures} pictures, {target.stat().st_size / 1e6:.1f} MB)")
    return 1 if packed.left_out else 0


def serve_until_interrupted(report: Path, port: int) -> None:
    from rdd.survey.report.page.serving import LOOPBACK, open_server

    with open_server(report, port) as server, suppress(KeyboardInterrupt):
        print(f"Report: http://{LOOPBACK}:{server.server_port}/", flush=True)
        console.print("The browser keeps unsaved corrections for each address apart. Ctrl-C stops serving.")
        server.serve_forever()
