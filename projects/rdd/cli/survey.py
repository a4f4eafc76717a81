"""`rdd survey`: from a drive to a map and a repair list."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rdd import zoo
from rdd.choices import Large
from rdd.console import console
from rdd.errors import UserError
from rdd.machine import keep_freed_memory
from rdd.survey.settings import LEAST_QUICK_SPACING, QUICK_SPACING, STRETCH_LENGTH, SurveySettings, require_at_least
from rdd.survey.times import parse_start

if TYPE_CHECKING:
    from rdd.survey.exports.results import SurveyResults
    from rdd.survey.footage.recordings import Footage
    from rdd.survey.intake import Intake
    from rdd.survey.publish import Published
    from rdd.survey.run import Additions
    from rdd.survey.scan.finder import DefectFinder

EXTRA = (
    *("bs4", "dateutil", "fastapi", "fitdecode", "jinja2", "mapillary_tools", "pynmea2", "pyogrio"),
    *("openpyxl", "pyproj", "shapely", "srt", "uvicorn", "xlsxwriter"),
)
# A score of this share of the threshold is enough to show that an earlier defect is still there.
WEAK_SHARE = 0.5
LISTED_RECORDINGS = 10
LISTED_STRETCHES = 5
LISTED_PICTURES = 20
CHANGES = {"new": "new", "still": "still there", "gone": "not found again", "not seen": "on road not seen again"}


def command(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="FOOTAGE_OR_SURVEY...",
            help="Videos, photos, folders or wildcard patterns; or the folders of surveys to merge.",
        ),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The survey's folder: a new one, or an existing survey to add to.")
    ],
    tracks: Annotated[
        list[Path] | None,
        Option(
            "--track",
            "--gpx",
            metavar="FILE",
            help="A GPS track of up to 200 MB: GPX, FIT, TCX, NMEA, CSV or DJI SRT. "
            "May be repeated, or be a wildcard pattern. Default: the GPS in or beside the footage.",
        ),
    ] = None,
    roads: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The road network, which gives defects and stretches their street: an OpenStreetMap extract, or "
            "centre lines as .gpkg, .shp or .geojson.",
        ),
    ] = None,
    road_name: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column of --roads that holds street names. A,B joins two columns. Default: found by its name.",
        ),
    ] = None,
    road_id: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of --roads that holds road ids. Default: found by its name."),
    ] = None,
    since: Annotated[
        Path | None,
        Option(metavar="SURVEY", help="The folder of an earlier survey, to show what has changed since then."),
    ] = None,
    camera_height: Annotated[
        float | None,
        Option(
            metavar="METRES",
            help="The height of the lens above the road. "
            "With it, each defect gets a size and its own position; without it, the camera's position.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="The time of the first frame, such as 2025-03-14T08:00:00+01:00. Without a time zone it is UTC. "
            "Default: read from the footage.",
        ),
    ] = None,
    offset: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Add this to the footage's time, to correct the camera's clock. 0 uses the clock as it is. "
            "Default: found by matching the video's motion to the track.",
        ),
    ] = None,
    time_lapse: Annotated[
        float,
        Option(
            metavar="FACTOR", help="For time-lapse video without GPS time: the real seconds in one second of video."
        ),
    ] = SurveySettings.time_lapse,
    max_gap: Annotated[
        float,
        Option(
            metavar="SECONDS", help="Footage gets no position between two GPS fixes that are further apart than this."
        ),
    ] = SurveySettings.max_gap,
    spacing: Annotated[
        float,
        Option(
            metavar="METRES",
            help="The greatest distance between two video frames that the detector sees. "
            f"From {LEAST_QUICK_SPACING} on, it is a quick survey that reads mainly key frames: "
            f"try {QUICK_SPACING}. That rates the cracking, but misses many potholes.",
        ),
    ] = SurveySettings.spacing,
    stretch_length: Annotated[
        float | None,
        Option(
            metavar="METRES",
            help="The length of the stretches that are rated. "
            f"Default: the survey's current length, or {STRETCH_LENGTH} for a new survey.",
        ),
    ] = None,
    whole_frames: Annotated[
        bool, Option("--whole-frames", help="Use the whole frame as each defect's picture, instead of a close-up.")
    ] = False,
    no_blur: Annotated[
        bool,
        Option(
            "--no-blur", help="Do not blur the pictures beside the road. Faces and number plates may then be visible."
        ),
    ] = False,
    model: Annotated[
        str | None,
        Option(metavar="MODEL", help="A model file, export, work folder or zoo name. Default: the bundled model."),
    ] = None,
    score_thr: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            help="Report only defects with at least this score, from 0 to 1. Default: the model's tuned threshold.",
        ),
    ] = None,
    img_size: Annotated[
        int | None, Option(metavar="PIXELS", help="The long side of the network's input. Default: the model's own.")
    ] = None,
    tta: Annotated[
        bool,
        Option(
            "--tta",
            help="Test-time augmentation: also run on two smaller copies of each frame, one of them mirrored. Slower.",
        ),
    ] = False,
    large: Annotated[
        Large | None,
        Option(help="How to look at a large image, as in rdd predict. Default: auto for photos, and resize for video."),
    ] = None,
    device: Annotated[
        str | None, Option(metavar="DEVICE", help="Where to run: cpu, cuda or cuda:N. Default: a GPU if there is one.")
    ] = None,
    imports: Annotated[
        list[str] | None,
        Option(
            "--import",
            metavar="MODULE",
            help="Import a Python module that registers your own model components. May be repeated.",
        ),
    ] = None,
) -> int:
    """Find and map the defects in a drive's footage.

    The result is a report, a ranking of road stretches and a list of defects.
    """
    require_extra()
    from rdd.survey.folder import split_inputs
    from rdd.survey.intake import Intake
    from rdd.survey.locate.roads import GivenRoads
    from rdd.survey.names import REPORT
    from rdd.survey.run import Additions, update_survey

    first_frame = None if start is None else parse_start(start)
    settings = SurveySettings(
        first_frame, offset, time_lapse, max_gap, spacing, whole_frames, camera_height, not no_blur
    )
    if stretch_length is not None:
        require_at_least("stretch_length", stretch_length, 1)
    if (road_name or road_id) and not roads:
        raise UserError("--road-name and --road-id name columns of --roads: add it.")
    sources, surveys = split_inputs(sources)
    options = {"score_thr": score_thr, "img_size": img_size, "tta": tta, "large": large}
    if not sources and (tracks or model or any(options.values()) or settings != SurveySettings()):
        raise UserError("Options for footage do not apply to a finished survey: remove them, or add the footage.")
    if roads:
        from rdd.survey.network.reading import check_roads  # GDAL is slow to load

        check_roads(roads, road_name, road_id)
    given = Additions(None, surveys, since, GivenRoads(roads, road_name, road_id) if roads else None, stretch_length)
    problems: list[str] = []
    if sources:
        detector = cache(partial(load_detector, model or zoo.DEFAULT_MODEL, options, device, imports or []))
        intake = Intake(sources, tracks or [], settings, detector, partial(show_footage, shown={}))
        published = scan_footage(out, given, intake)
        problems = intake.run.problems if intake.run else []
    else:
        published = update_survey(out, given)
    for problem in problems:
        console.print(f"Skipped: {problem}")
    show_results(published)
    print(f"Report: {out / REPORT}")
    return 1 if problems or published.missing_pictures else 0


def require_extra() -> None:
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UserError(f'A survey needs {", ".join(missing)}: run `pip install ".[survey]"` in the project\'s folder.')


def scan_footage(out: Path, given: "Additions", intake: "Intake") -> "Published":
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from rdd.survey.run import update_survey

    keep_freed_memory()
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=1)
        intake.on_progress = lambda share: progress.update(task, completed=share)
        try:
            published = update_survey(out, replace(given, footage=intake))
        except KeyboardInterrupt:
            console.print("Interrupted. To continue, run the same command again.")
            raise
    if passed := intake.passed_over:
        more = f" and {len(passed) - 1} more files" if len(passed) > 1 else ""
        console.print(f"Passed over, because the survey already has this footage: {passed[0]}{more}.")
        if intake.says_how_to_place and not intake.run:
            console.print("To recompute a drive's positions, give exactly the footage that you added it with.")
    if intake.lacks_track:
        console.print("An earlier release made this survey. To measure its road, add the --track of its footage.")
    if intake.run and (earlier := set(intake.run.models.values()) - {intake.load_detector().name}):
        console.print(f"Kept what {min(earlier)} found. To use the current model, choose another --out.")
    return published


def load_detector(model: str, options: dict[str, Any], device: str | None, imports: list[str]) -> "DefectFinder":
    from rdd.inference.runtimes.devices import has_gpu
    from rdd.io.cache import digest_files
    from rdd.io.video_decoders import offered_devices
    from rdd.predictor import Predictor
    from rdd.predictor.networks import find_model
    from rdd.survey.scan.finder import DefectFinder

    predictor = Predictor(model, **options, device=device, imports=imports)
    path = find_model(model)
    # An OpenVINO export keeps its weights in a .bin file beside the .xml file.
    files = [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
    views = ["--tta"] * options["tta"] + [f"--large {options['large']}"] * bool(options["large"])
    digest, classes, img_size = digest_files(*files), predictor.classes, predictor.img_size
    facts = [f"{img_size} px", f"scores from {predictor.score_thr:.2f}", *views]
    full_frames = options["large"] not in (None, "resize")
    helper = predictor if predictor.has_surface else Predictor(device=device, large="resize")
    gpu = int((device or "").partition(":")[2] or 0) if device != "cpu" and has_gpu() else None
    return DefectFinder(
        predictor.with_score_thr(WEAK_SHARE * predictor.score_thr).predict,
        helper.predict,
        classes,
        img_size,
        name=f"{path.name} ({', '.join(facts)})",
        version=" ".join([digest, str(predictor.score_thr), *views]),
        full_frames=full_frames,
        bundled_options=options if model == zoo.DEFAULT_MODEL else None,
        score_thr=predictor.score_thr,
        decoders=() if device == "cpu" else offered_devices(gpu),
        road_only=not full_frames,
        has_surface=predictor.has_surface,
    )


def show_footage(footage: "Footage", shown: dict[int, str]) -> None:
    """Prints each recording's time and position source, unless `shown` has the same text already."""
    from rdd.survey.locate.summaries import describe_recording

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


def show_missing(pictures: list[Path]) -> None:
    for path in pictures[:LISTED_PICTURES]:
        console.print(f"Skipped: the picture {path} is missing or broken.")
    if len(pictures) > LISTED_PICTURES:
        console.print(f"Skipped: {len(pictures) - LISTED_PICTURES} more pictures are missing or broken.")


def show_results(published: "Published") -> None:
    results, defects = published.results, published.results.open_defects
    for warning in results.warnings:
        console.print(warning)
    show_missing(published.missing_pictures)
    for path, copy in published.copies.items():
        console.print(f"{path} had been edited and is now rewritten. The edited version is kept as {copy.name}.")
    classes = Counter(defect["properties"]["class"] for defect in defects)
    counts = [f"{name} {count}" for name, count in sorted(classes.items())]
    if unplaced := sum(not defect["geometry"] for defect in defects):
        counts.append(f"{unplaced} without a position")
    print(f"Defects: {len(defects)}" + (f" ({', '.join(counts)})" if counts else ""))
    if changes := Counter(change["properties"]["change"] for change in results.changes):
        print("Change: " + ", ".join(f"{changes[change]} {words}" for change, words in CHANGES.items()))
    show_ratings(results)


def show_ratings(results: "SurveyResults") -> None:
    stretches, summary = [stretch["properties"] for stretch in results.stretches], results.summary
    if summary.score is not None:
        shares = ", ".join(f"{share:.0%} {condition}" for condition, share in summary.shares.items())
        print(f"Surveyed: {sum(stretch['seen_m'] for stretch in stretches):.0f} m")
        print(f"Network score: {summary.score} ({shares})")
    if trends := Counter(stretch["trend"] for stretch in stretches if stretch["trend"]):
        print("Stretches: " + ", ".join(f"{trends[trend]} {trend}" for trend in ("worse", "better", "same")))
    if reasons := Counter(stretch["reason"] for stretch in stretches if stretch["reason"]):
        listed = ", ".join(reason for reason, _ in reasons.most_common())
        print(f"Not seen: {summary.not_seen_m:.0f} m ({listed}), listed in drive_again.csv")
    damaged = [stretch for stretch in stretches if stretch["rank"] and stretch["condition"] != "clean"]
    for stretch in sorted(damaged, key=lambda stretch: stretch["rank"])[:LISTED_STRETCHES]:
        road = stretch["street"] or f"route {stretch['route']}"
        where = f"{road}, {stretch['from_m']:.0f} to {stretch['to_m']:.0f} m"
        print(
            f"  {stretch['rank']}. stretch {stretch['id']} ({where}): score {stretch['score']}, {stretch['condition']}"
        )
