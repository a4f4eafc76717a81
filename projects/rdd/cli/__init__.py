"""The `rdd` command. Each subcommand's module imports what is slow only when it runs."""

import errno
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from itertools import zip_longest
from typing import Annotated, NoReturn

import typer

from rdd import __version__
from rdd.console import console
from rdd.errors import UserError

# Each module has a `command`: a function, or a Typer app for a group.
COMMANDS = {
    "predict": "predict",
    "app": "app",
    "survey": "survey",
    "report": "report",
    "plan": "plan",
    "worklist": "worklist",
    "review": "review",
    "train": "train",
    "test": "test",
    "score": "score",
    "compare": "compare",
    "explain": "explain",
    "study": "study",
    "experiments": "experiments",
    "models": "models",
    "data": "data",
    "calibrate": "calibrate",
    "export": "export",
    "import": "import_",
}
# Training and surveys save their own state, and clear up when they go on.
WRITERS = ("app", "report", "predict", "explain", "data", "calibrate", "export", "import", "plan", "worklist", "review")


def print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rdd {__version__}")
        raise typer.Exit


def root(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find road damage in photos and video, and train the models that do it."""


def build_app(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(root)
    for name in names:
        command = import_module(f"rdd.cli.{COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def spell_out(args: Sequence[str]) -> list[str]:
    """Turns mmdet's `--cfg-options a=1 b=2` and bare `--resume` into forms that Typer parses."""
    result: list[str] = []
    for arg, following in zip_longest(args, args[1:], fillvalue=""):
        if result[-2:-1] == ["--cfg-options"] and "=" in arg and not arg.startswith("-"):
            result.append("--cfg-options")
        is_bare = arg == "--resume" and following != "auto" and not following.endswith((".pth", ".safetensors"))
        result.append("--resume=auto" if is_bare and args[0] == "train" else arg)
    return result


@contextmanager
def unwinding_on_kill() -> Iterator[None]:
    """Python ends at once on SIGTERM, which would leave half-written files behind."""
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def fail(message: str) -> NoReturn:
    console.print("error: " + " ".join(message.splitlines()))
    sys.exit(2)


def main(args: Sequence[str] | None = None) -> NoReturn:
    args = spell_out(sys.argv[1:] if args is None else args) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in a script that the terminal lacks
    app = build_app(args[:1] if args[0] in COMMANDS else list(COMMANDS))
    try:
        with unwinding_on_kill() if args[0] in WRITERS else nullcontext():
            status = app(args, prog_name="rdd", standalone_mode=False)
    except UserError as error:
        fail(str(error))
    except OSError as error:
        remedy = (
            "free some space and run again" if error.errno == errno.ENOSPC else "check the path and its permissions"
        )
        fail(f"{error}: {remedy}.")
    except ImportError as error:
        if not any(library in str(error) for library in ("libGL", "libglib", "libgthread", "libxcb")):
            raise
        fail(f"OpenCV lacks a system library ({error}): run `pip install --force-reinstall opencv-python-headless`.")
    except Exception as error:
        # Typer's usage errors have no public base class.
        if not hasattr(error, "format_message"):
            raise
        fail(f"{error.format_message()} See --help.")
    sys.exit(status or 0)
