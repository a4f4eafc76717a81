"""Fetching single folders of the official archive.

The archive stores one zip per folder uncompressed, so each is a byte range. Its files are unpacked as they arrive,
into a hidden folder that gets its real name once every file has passed its CRC.
"""

import shutil
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from filelock import FileLock, Timeout
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

from rdd.console import console
from rdd.data import official
from rdd.data.download.ranged import RangedFile
from rdd.errors import UserError, did_you_mean

SPARE_BYTES = 100_000_000
_CHUNK = 1 << 20
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, then the lengths of the name and the extra field


@dataclass(frozen=True)
class _Plan:
    """What is still missing of one folder."""

    name: str
    archive: ZipFile
    partial: Path
    missing: list[tuple[ZipInfo, Path]]
    total_bytes: int

    @property
    def missing_bytes(self) -> int:
        return sum(member.file_size for member, _ in self.missing)


def download(folders: Sequence[str], root: str | Path, url: str = official.ARCHIVE_URL) -> list[str]:
    """Downloads the named folders, or all if none is named. Returns those fetched; existing ones are skipped."""
    root, wanted = Path(root), _official_names(folders)
    if not url.startswith(("https://", "http://")):
        raise UserError(f"--url {url} is not a web address: start it with https://.")
    console.print(official.LICENCE)
    root.mkdir(parents=True, exist_ok=True)
    with _only_download(root), ExitStack() as stack:
        absent = [name for name in wanted if not ((root / name).exists() and any((root / name).iterdir()))]
        for name in wanted:
            if name not in absent:
                console.print(f"{root / name} is already there, and is left as it is.")
        if not absent:
            return []
        try:
            files = [stack.enter_context(file) for file in _inner_files(url, absent)]
            plans = [_plan(name, ZipFile(file), root) for name, file in zip(absent, files, strict=True)]
            _require_space(root, sum(plan.missing_bytes for plan in plans))
            for plan in plans:
                _fetch(plan)
                plan.partial.replace(root / plan.name)
        except (BadZipFile, zlib.error, EOFError, struct.error) as error:
            raise UserError(
                f"{url} sent damaged data ({error}): run the command again. Intact files are kept."
            ) from error
    return absent


def _official_names(folders: Sequence[str]) -> list[str]:
    spellings = {name.casefold(): name for name in official.FOLDERS}
    for folder in folders:
        if folder.casefold() not in spellings:
            choices = ", ".join(official.FOLDERS)
            raise UserError(
                f"RDD2022 has no folder {folder}: choose from {choices}.{did_you_mean(folder, official.FOLDERS)}"
            )
    return list(dict.fromkeys(spellings[folder.casefold()] for folder in folders)) or list(official.FOLDERS)


@contextmanager
def _only_download(root: Path) -> Iterator[None]:
    try:
        with FileLock(root / ".download.lock", timeout=0):
            yield
    except Timeout as error:
        raise UserError(f"Another download is writing to {root}: wait for it to end.") from error


def _inner_files(url: str, names: Sequence[str]) -> list[RangedFile]:
    files = []
    with RangedFile(url) as file, ZipFile(file) as outer:
        members = {member.filename.rpartition("/")[2]: member for member in outer.infolist()}
        for name in names:
            member = members.get(f"{name}.zip")
            if member is None or member.compress_type != ZIP_STORED:
                raise UserError(f"{url} has no uncompressed {name}.zip: give the official archive with --url.")
            file.seek(member.header_offset)
            signature, *lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            if signature != b"PK\x03\x04":
                raise BadZipFile(f"no header for {name}.zip")
            files.append(RangedFile(url, file.tell() + sum(lengths), member.file_size))
    return files


def _plan(name: str, archive: ZipFile, root: Path) -> _Plan:
    partial = root / f".{name}.partial"
    # In the order of the bytes, so that one response serves them all.
    members = sorted((each for each in archive.infolist() if not each.is_dir()), key=lambda each: each.header_offset)
    targets = [(member, partial.joinpath(*_safe_parts(member, name))) for member in members]
    missing = [(member, path) for member, path in targets if not _is_sound(path, member)]
    return _Plan(name, archive, partial, missing, sum(member.file_size for member in members))


def _safe_parts(member: ZipInfo, folder: str) -> list[str]:
    parts = member.filename.replace("\\", "/").split("/")
    if any(part in ("", ".", "..") or ":" in part for part in parts):
        raise UserError(f"{folder}.zip holds {member.filename!r}, a path outside its folder: use the official archive.")
    return parts[1:] if len(parts) > 1 and parts[0] == folder else parts


def _is_sound(path: Path, member: ZipInfo) -> bool:
    return path.is_file() and path.stat().st_size == member.file_size and zlib.crc32(path.read_bytes()) == member.CRC


def _require_space(root: Path, needed: int) -> None:
    if (free := shutil.disk_usage(root).free) < needed + SPARE_BYTES:
        raise UserError(
            f"{root} has {free / 1e9:.2f} GB free, and the download needs {(needed + SPARE_BYTES) / 1e9:.2f} GB: "
            "free some space, name fewer folders, or choose another place with --out."
        )


@contextmanager
def _progress(plan: _Plan) -> Iterator[Callable[[int], None]]:
    console.print(f"{plan.name}: {len(plan.missing):,} files to fetch, {plan.missing_bytes / 1e6:,.1f} MB")
    columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=plan.total_bytes, completed=plan.total_bytes - plan.missing_bytes)
        yield lambda count: progress.advance(task, count)


def _fetch(plan: _Plan) -> None:
    plan.partial.mkdir(exist_ok=True)
    with _progress(plan) as advance:
        for member, path in plan.missing:
            path.parent.mkdir(parents=True, exist_ok=True)
            # zipfile checks the CRC on reading a member's last byte.
            with plan.archive.open(member) as source, path.open("wb") as target:
                while chunk := source.read(_CHUNK):
                    advance(target.write(chunk))
