"""Writes docs/reference/commands.md from the commands' own help."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from rdd.cli import COMMANDS, build_app

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"
VALUES = {"int": "N", "float": "X", "path": "PATH", "str": "TEXT"}
HEAD = """# Commands

<!-- Written by `python tools/docs/command_reference.py`. To change a text, change the command's help. -->

This page holds what `rdd COMMAND --help` prints. `rdd --version` prints the version.

The exit status is 0 on success, 1 if some files could not be used, and 2 if the command or its input is wrong."""


def reference() -> str:
    root = typer.main.get_command(build_app(list(COMMANDS)))
    contexts = list(_contexts(typer.Context(root, info_name="rdd")))
    summaries = [
        (f"[`{each.command_path}`](#{each.command_path.replace(' ', '-')})", each.command.help.split("\n\n")[0])
        for each in contexts
    ]
    return "\n\n".join([HEAD, _table(("Command", "What it does"), summaries), *map(_section, contexts)]) + "\n"


def _contexts(parent: Any) -> Iterator[Any]:
    """One for each command. A group, such as `rdd data`, gives those of its members."""
    for name, command in parent.command.commands.items():
        context = typer.Context(command, parent=parent, info_name=name)
        yield from _contexts(context) if hasattr(command, "commands") else [context]


def _section(context: Any) -> str:
    command = context.command
    rows = [_row(*record) for each in command.params if (record := each.get_help_record(context))]
    arguments = [name for name, _ in rows if not name.startswith("-")]
    usage = " ".join([context.command_path, *arguments, *["[OPTIONS]"] * (len(rows) > len(arguments))])
    parts = [f"## {context.command_path}", *map(_markdown, command.help.split("\n\n")), f"```text\n{usage}\n```"]
    table = _table(("Argument or option", "Meaning"), [(f"`{name}`", text) for name, text in rows])
    return "\n\n".join([*parts, table] if rows else parts)


def _row(spelling: str, text: str) -> tuple[str, str]:
    """Typer ends a spelling with a Python type, such as `<list[str]>`, or with the choices."""
    name, _, kind = spelling.removesuffix(">").partition(" <")
    value = next((word for key, word in VALUES.items() if re.match(rf"(list\[)?{key}\b", kind, re.I)), "")
    if kind and not value:
        value, text = "CHOICE", f"{text} [one of: {kind.replace('|', ', ')}]"
    # GitHub and MkDocs disagree on a bar inside code in a table.
    return f"{name} {value if name.startswith('-') else ''}".strip().replace("|", " or "), text


def _table(head: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    cells = [(name, _markdown(text).replace("|", r"\|")) for name, text in rows]
    return "\n".join(f"| {first} | {second} |" for first, second in [head, ("---", "---"), *cells])


def _markdown(text: str) -> str:
    """One line, the same on every system. Outside backticks, nothing is taken for a tag or for emphasis."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.replace(os.sep, "/").split()))
    return "".join(part if part.startswith("`") else part.replace("<", "&lt;").replace("*", r"\*") for part in parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
