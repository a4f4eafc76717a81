"""An icon on the desktop that starts the app."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from PIL import Image, ImageDraw

from rdd.io.atomic import write_text

TITLE = "Road surveys"


def make_shortcut(folder: Path) -> Path:
    """Writes a desktop shortcut that is named after the folder, and returns its path."""
    folder = folder.resolve()
    command, name = [sys.executable, "-m", "rdd", "app", str(folder)], f"{TITLE} ({folder.name})"
    desktop = platformdirs.user_desktop_path()
    desktop.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        return _windows_link(desktop / f"{name}.lnk", command)
    if sys.platform == "darwin":
        path, text = desktop / f"{name}.command", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    else:
        entry = {"Type": "Application", "Name": name, "Icon": _icon(".png"), "Exec": " ".join(map(_quoted, command))}
        escaped = {key: str(value).replace("\\", "\\\\").replace("\n", "\\n") for key, value in entry.items()}
        path = desktop / f"{name}.desktop"
        text = "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in escaped.items())
    write_text(path, text)
    path.chmod(0o755)
    return path


def _quoted(argument: str) -> str:
    """Quotes an argument of Exec, as the Desktop Entry Specification requires."""
    return '"' + re.sub(r'(["`$\\])', r"\\\1", argument).replace("%", "%%") + '"'


def _windows_link(path: Path, command: list[str]) -> Path:
    minimised = 7
    fields = {"TargetPath": command[0], "Arguments": subprocess.list2cmdline(command[1:])}
    values: dict[str, object] = {**fields, "IconLocation": f"{_icon('.ico')},0", "WindowStyle": minimised}
    lines = [f'var link = new ActiveXObject("WScript.Shell").CreateShortcut({json.dumps(str(path))});']
    lines += [f"link.{name} = {json.dumps(value)};" for name, value in values.items()]
    with TemporaryDirectory() as scratch:
        (script := Path(scratch, "link.js")).write_text("\n".join([*lines, "link.Save();"]), encoding="ascii")
        subprocess.run(["cscript", "//NoLogo", str(script)], check=False)
    path.stat()  # the script host ends with status 0 whatever happened
    return path


def _icon(suffix: str) -> Path:
    """A road that runs to the horizon."""
    icon = Image.new("RGBA", (1024, 1024))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((32, 32, 992, 992), 200, "#17578c")
    draw.polygon([(420, 200), (604, 200), (850, 850), (174, 850)], "white")
    for top, bottom, half in ((240, 340, 12), (420, 560, 18), (650, 850, 26)):
        draw.rectangle((512 - half, top, 512 + half, bottom), "#ee7d23")
    path = platformdirs.user_data_path("rdd-yolo", ensure_exists=True) / f"icon{suffix}"
    icon.resize((256, 256), Image.Resampling.LANCZOS).save(path)
    return path
