"""`rdd app`: surveys in the browser, without further commands."""

import webbrowser
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from rdd import zoo
from rdd.cli.survey import load_detector, require_extra
from rdd.console import console
from rdd.machine import keep_freed_memory

BUNDLED_OPTIONS = {"score_thr": None, "img_size": None, "tta": False, "large": None}


def command(
    folder: Annotated[
        Path,
        Argument(
            metavar="[FOLDER]",
            show_default=False,
            help="The folder that holds your surveys, one subfolder each. Default: the current folder.",
        ),
    ] = Path(),
    port: Annotated[
        int,
        Option(
            metavar="PORT", min=0, max=65535, show_default=False, help="The port to listen on. Default: any free port."
        ),
    ] = 0,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the app's address, but do not open the browser.")
    ] = False,
    shortcut: Annotated[
        bool, Option("--shortcut", help="Put an icon on the desktop that starts the app for FOLDER, then exit.")
    ] = False,
) -> None:
    """Do surveys in the browser. You can make, review and compare them there, and plan repairs."""
    require_extra()
    from rdd.survey.app.server import serve_folder
    from rdd.survey.app.shortcut import make_shortcut
    from rdd.survey.app.workspace import Workspace
    from rdd.survey.names import is_survey_folder

    # If FOLDER is itself a survey, serve the folder that contains it.
    folder = folder.resolve().parent if is_survey_folder(folder) else folder
    workspace = Workspace(folder, partial(load_detector, zoo.DEFAULT_MODEL, BUNDLED_OPTIONS, None, []))
    if shortcut:
        print(f"Shortcut: {make_shortcut(folder)}")
        return
    keep_freed_memory()
    server = serve_folder(workspace, port)
    print(f"App: {server.address}", flush=True)
    console.print("Only this computer can open the app. To stop it, press Quit on its first page, or Ctrl-C.")
    if not no_browser:  # some browsers return only when they are closed
        Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()
