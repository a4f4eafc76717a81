"""`rdd survey`: from a drive to a map and a repair list."""

from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from rdd import zoo
from rdd.console import console
from rdd.errors import UserError
from rdd.machine import keep_freed_memory
from rdd.survey.settings import SurveySettings
from rdd.survey.times import parse_start

if TYPE_CHECKING:
    from rdd.survey.defects.finder import DefectFinder
    from rdd.survey.folder.combining import SurveyContext
    from rdd.survey.footage.recordings import Footage
    from rdd.survey.report.results import SurveyResults

EXTRA = (
    *("bs4", "dateutil", "fitdecode", "jinja2", "mapillary_tools", "pynmea2", "pyogrio"),
    *("pyproj", "shapely", "srt", "xlsxwriter"),
)
# A detection that reaches this share of the threshold shows that an earlier defect is still there.
WEAK_SHARE = 0.5
LISTED_RECORDINGS = 10
LISTED_STRETCHES = 5
CHANGES = {"new": "new", "still": "still there", "gone": "not found again", "not seen": "on road not seen again"}


def command(
    sources: Annotated[
        list[Path], Argument(metavar="FOOTAGE_OR_SURVEY...", help="Videos, photos, folders, globs or earlier surveys.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results. The same command resumes in it.")],
    tracks: Annotated[
        list[Path] | None,
        Option(
            "--track", "--gpx", metavar="FILE", help="A GPX, FIT, TCX, NMEA, CSV or DJI SRT track; may be repeated."
        ),
    ] = None,
    roads: Annotated[
        Path | None, Option(metavar="FILE", help="An OpenStreetMap extract, or centre lines: .gpkg, .shp or .geojson.")
    ] = None,
    road_name: Annotated[str | None, Option(metavar="COLUMN", help="The centre lines' column of street names.")] = None,
    road_id: Annotated[str | None, Option(metavar="COLUMN", help="The centre lines' column of ids.")] = None,
    since: Annotated[Path | None, Option(metavar="SURVEY", help="An earlier survey to compare with.")] = None,
    camera_height: Annotated[
        float | None, Option(metavar="METRES", help="The lens's height above the road, which gives defects a size.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="When the first frame was taken, such as 2025-03-14T08:00:00+01:00.")
    ] = None,
    offset: Annotated[
        float | None, Option(metavar="SECONDS", help="Added to the footage's time. Default: found from its motion.")
    ] = None,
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
    tta: Annotated[bool, Option("--tta", help="Also look at two smaller copies, one of them mirrored.")] = False,
    large: Annotated[
        Literal["auto", "resize", "crop", "tile"] | None,
        Option(help="As for predict. Default: auto for photos, and resize for video."),
    ] = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")] = None,
    imports: Annotated[
        list[str] | None, Option("--import", metavar="MODULE", help="A module that the model's components are in.")
    ] = None,
) -> int:
    """Turn a drive into a map, a ranking of stretches and a list of defects."""
    require_extra()
    from rdd.survey.folder.combining import SurveyContext
    from rdd.survey.folder.store import split_inputs
    from rdd.survey.footage.reading import read_footage
    from rdd.survey.publish import REPORT
    from rdd.survey.run import merge_surveys

    first_frame = None if start is None else parse_start(start)
    settings = SurveySettings(
        first_frame, offset, time_lapse, max_gap, spacing, stretch_length, whole_frames, camera_height
    )
    if (road_name or road_id) and not roads:
        raise UserError("--road-name and --road-id name columns of --roads: add it.")
    if roads and not find_spec("fastmm"):
        raise UserError("--roads needs fastmm: use Python 3.11 or 3.12, and on Linux an x86 machine.")
    sources, surveys = split_inputs(sources)
    options = {"score_thr": score_thr, "img_size": img_size, "tta": tta, "large": large}
    for_footage = tracks or model or any(options.values()) or settings != SurveySettings(stretch_length=stretch_length)
    if for_footage and not sources:
        raise UserError("A survey's folder is taken as it is: give options for footage in that survey's own command.")
    network = None
    if roads:
        from rdd.survey.roads.network.reading import read_roads  # GDAL is slow to load

        network = read_roads(roads, road_name, road_id)
    context = SurveyContext.read(surveys, since, network)
    if sources:
        footage = read_footage(sources, tracks or [], settings)
        detector = load_detector(model or zoo.DEFAULT_MODEL, options, device, imports or [])
        results = search_footage(footage, detector, out, settings, context)
    else:
        results = merge_surveys(context, out, settings)
    show_results(results)
    print(f"Report: {out / REPORT}")
    return 1 if results.problems and sources else 0


def require_extra() -> None:
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(f'A survey needs {", ".join(missing)}: run `pip install ".[survey]"` in the project\'s folder.')


def search_footage(
    footage: "Footage", detector: "DefectFinder", out: Path, settings: SurveySettings, context: "SurveyContext"
) -> "SurveyResults":
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from rdd.survey.run import run_survey

    keep_freed_memory()
    on_placed = partial(show_footage, footage, {})
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=1)
        try:
            results = run_survey(
                footage,
                detector,
                out,
                settings,
                on_placed,
                lambda share: progress.update(task, completed=share),
                context,
            )
        except KeyboardInterrupt:
            console.print("Interrupted. The same command goes on from here.")
            raise
    if not context.surveys and (earlier := [name for name in results.models if name != detector.name]):
        console.print(f"Kept what {earlier[0]} found. For the present model's findings, choose another --out.")
    return results


def load_detector(model: str, options: dict[str, Any], device: str | None, imports: list[str]) -> "DefectFinder":
    from rdd.inference.runtimes.devices import has_gpu
    from rdd.io.cache import digest_files
    from rdd.predictor import Predictor
    from rdd.predictor.networks import find_model
    from rdd.survey.defects.finder import DefectFinder

    predictor = Predictor(model, **options, device=device, imports=imports)
    path = find_model(model)
    # An OpenVINO export keeps its weights beside the file that names it.
    files = [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
    views = ["--tta"] * options["tta"] + [f"--large {options['large']}"] * bool(options["large"])
    digest, classes, img_size = digest_files(*files), predictor.classes, predictor.img_size
    facts = [f"{img_size} px", f"scores from {predictor.score_thr:.2f}", *views]
    full_frames = options["large"] not in (None, "resize")
    return DefectFinder(
        predictor.with_score_thr(WEAK_SHARE * predictor.score_thr).predict,
        classes,
        img_size,
        name=f"{path.name} ({', '.join(facts)})",
        version=" ".join([digest, str(predictor.score_thr), *views]),
        full_frames=full_frames,
        bundled_options=options if model == zoo.DEFAULT_MODEL else None,
        score_thr=predictor.score_thr,
        gpu=int((device or "").partition(":")[2] or 0) if device != "cpu" and has_gpu() else None,
        road_only=not full_frames,
    )


def show_footage(footage: "Footage", shown: dict[int, str]) -> None:
    """What has changed since it was `shown`."""
    from rdd.survey.report.render import describe_recording

    first_time = not shown
    for index, recording in enumerate(footage.recordings[:LISTED_RECORDINGS]):
        facts = describe_recording(footage, recording)
        time = f"{facts['start']}, from {facts['time_source']}" if facts["start"] else "unknown"
        text = "\n  ".join([facts["name"], f"Start: {time}", f"Positions: {facts['position_source']}", *facts["notes"]])
        if shown.get(index) != text:
            console.print(text)
            shown[index] = text
    if first_time and len(footage.recordings) > LISTED_RECORDINGS:
        console.print(f"The report lists {len(footage.recordings) - LISTED_RECORDINGS} more recordings.")


def show_results(results: "SurveyResults") -> None:
    from rdd.survey.report.files import open_defects

    defects = open_defects(results.defects)
    for warning in results.warnings:
        console.print(warning)
    for problem in results.problems:
        console.print(f"Skipped: {problem}")
    classes = Counter(defect["properties"]["class"] for defect in defects)
    counts = [f"{name} {count}" for name, count in sorted(classes.items())]
    if unplaced := sum(not defect["geometry"] for defect in defects):
        counts.append(f"{unplaced} without a position")
    print(f"Defects: {len(defects)}" + (f" ({', '.join(counts)})" if counts else ""))
    if changes := Counter(change["properties"]["change"] for change in results.changes):
        print("Change: " + ", ".join(f"{changes[change]} {words}" for change, words in CHANGES.items()))
    seen = [stretch["properties"] for stretch in results.stretches if stretch["properties"]["rank"]]
    if seen:
        print(f"Surveyed: {sum(stretch['length_m'] for stretch in seen):.0f} m")
    for stretch in sorted(seen, key=lambda stretch: stretch["rank"])[:LISTED_STRETCHES]:
        if stretch["score"]:
            road = stretch["street"] or f"route {stretch['route']}"
            where = f"{road}, {stretch['from_m']:.0f} to {stretch['to_m']:.0f} m"
            print(f"  {stretch['rank']}. stretch {stretch['id']} ({where}): score {stretch['score']}")
