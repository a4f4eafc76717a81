"""`rdd survey`: from a drive to a map and a repair list."""

from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rdd import zoo
from rdd.console import console
from rdd.errors import UserError
from rdd.survey.settings import SurveySettings
from rdd.survey.times import parse_start

if TYPE_CHECKING:
    from rdd.survey.defects.scan import DefectFinder
    from rdd.survey.footage.recordings import Footage
    from rdd.survey.report.results import SurveyResults

EXTRA = ("gpxpy", "jinja2", "mapillary_tools", "pyproj")
LISTED_RECORDINGS = 10
LISTED_STRETCHES = 5


def command(
    sources: Annotated[list[Path], Argument(metavar="FOOTAGE...", help="Videos, photos or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results. The same command resumes in it.")],
    gpx: Annotated[list[Path] | None, Option(metavar="FILE", help="A track of the drive; may be repeated.")] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="When the first frame was taken, such as 2025-03-14T08:00:00+01:00.")
    ] = None,
    offset: Annotated[float, Option(metavar="SECONDS", help="Added to the footage's time.")] = SurveySettings.offset,
    time_lapse: Annotated[
        float, Option(metavar="FACTOR", help="Real seconds in a second of video, where it has no GPS time.")
    ] = SurveySettings.time_lapse,
    max_gap: Annotated[
        float, Option(metavar="SECONDS", help="No position is interpolated between fixes further apart.")
    ] = SurveySettings.max_gap,
    spacing: Annotated[
        float, Option(metavar="METRES", help="The most between two frames used.")
    ] = SurveySettings.spacing,
    stretch_length: Annotated[
        float, Option(metavar="METRES", help="A stretch's length.")
    ] = SurveySettings.stretch_length,
    whole_frames: Annotated[
        bool, Option("--whole-frames", help="Keep whole pictures, not crops. They may show faces and number plates.")
    ] = False,
    model: Annotated[
        str | None, Option(help="A model file, export, work folder or zoo name. Default: the bundled one.")
    ] = None,
    score_thr: Annotated[float | None, Option(help="The lowest score kept. Default: the model's tuned one.")] = None,
    img_size: Annotated[int | None, Option(help="The network input's long side. Default: the model's.")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")] = None,
    imports: Annotated[
        list[str] | None, Option("--import", metavar="MODULE", help="A module that the model's components are in.")
    ] = None,
) -> int:
    """Turn a drive into a map, a ranking of stretches and a list of defects."""
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(f'A survey needs {", ".join(missing)}: run `pip install ".[survey]"` in the project\'s folder.')
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from rdd.survey.footage.recordings import read_footage
    from rdd.survey.run import REPORT, run_survey

    first_frame = None if start is None else parse_start(start)
    settings = SurveySettings(first_frame, offset, time_lapse, max_gap, spacing, stretch_length, whole_frames)
    footage = read_footage(sources, gpx or [], settings)
    show_footage(footage)
    detector = load_detector(model or zoo.DEFAULT_MODEL, score_thr, img_size, device, imports or [])
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=1)
        try:
            results = run_survey(footage, detector, out, settings, lambda share: progress.update(task, completed=share))
        except KeyboardInterrupt:
            console.print("Interrupted. The same command goes on from here.")
            raise
    show_results(results)
    print(f"Report: {out / REPORT}")
    return 1 if results.problems else 0


def load_detector(
    model: str, score_thr: float | None, img_size: int | None, device: str | None, imports: list[str]
) -> "DefectFinder":
    from rdd.io.cache import digest_files
    from rdd.predictor import Predictor
    from rdd.predictor.networks import find_model
    from rdd.survey.defects.scan import DefectFinder

    predictor = Predictor(model, score_thr=score_thr, img_size=img_size, device=device, large="resize", imports=imports)
    path = find_model(model)
    # An OpenVINO export keeps its weights beside the file that names it.
    files = [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
    version = f"{digest_files(*files)} {predictor.score_thr}"
    name = f"{path.name} ({predictor.img_size} px, scores from {predictor.score_thr:.2f})"
    return DefectFinder(predictor.predict, predictor.classes, predictor.img_size, name, version)


def show_footage(footage: "Footage") -> None:
    from rdd.survey.report.render import describe_recording

    for recording in footage.recordings[:LISTED_RECORDINGS]:
        facts = describe_recording(footage, recording)
        time = f"{facts['start']}, from {facts['time_source']}" if facts["start"] else "unknown"
        console.print(f"{facts['name']}\n  Start: {time}\n  Positions: {facts['position_source']}")
        for note in facts["notes"]:
            console.print(f"  {note}")
    if len(footage.recordings) > LISTED_RECORDINGS:
        console.print(f"The report lists {len(footage.recordings) - LISTED_RECORDINGS} more recordings.")


def show_results(results: "SurveyResults") -> None:
    for problem in results.problems:
        console.print(f"Skipped: {problem}")
    classes = Counter(defect["properties"]["class"] for defect in results.defects)
    counts = [f"{name} {count}" for name, count in sorted(classes.items())]
    if unplaced := sum(not defect["geometry"] for defect in results.defects):
        counts.append(f"{unplaced} without a position")
    print(f"Defects: {len(results.defects)}" + (f" ({', '.join(counts)})" if counts else ""))
    seen = [stretch["properties"] for stretch in results.stretches if stretch["properties"]["rank"]]
    if seen:
        print(f"Surveyed: {sum(stretch['length_m'] for stretch in seen):.0f} m")
    for stretch in sorted(seen, key=lambda stretch: stretch["rank"])[:LISTED_STRETCHES]:
        if stretch["score"]:
            where = f"route {stretch['route']}, {stretch['from_m']:.0f} to {stretch['to_m']:.0f} m"
            print(f"  {stretch['rank']}. stretch {stretch['id']} ({where}): score {stretch['score']}")
