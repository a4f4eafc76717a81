"""The one video reader: upright frames of square pixels and ordinary contrast, each with its own timestamp."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from rdd.errors import UserError
from rdd.io.hdr import HLG, PQ, tone_map
from rdd.io.images import Picture, resampled, turn_upright
from rdd.io.packets import Role, groups, needed, role_reader
from rdd.io.video_decoders import Device, exact_decoder

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.codec.hwaccel import HWAccel
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".mpg", ".wmv"})
# Edit lists and rounded frame durations make whole files end a little before their header says.
END_SLACK_SECONDS = 0.25
PHONE_TAGS = {"Android": "com.android.version", "Apple": "com.apple.quicktime.make"}
# No camera squeezes its picture more: such a figure is a broken header.
MAX_PIXEL_ASPECT = 3
# The signs of a display matrix's first four terms, and the EXIF orientation that means the same.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
TIME_MARK = "#t="
BYTE_LUMA = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12")
FULL_RANGE = 2
# Each thread holds one of a hardware decoder's few surfaces.
HARDWARE_THREADS = 4


class UnreadableVideo(UserError):
    """A file that does not open as a video, or that does not decode to its end."""


@dataclass(frozen=True)
class VideoHeader:
    """`duration` is in seconds. `created` is the camera's clock, which often calls local time UTC.

    `phone` is "Android" or "Apple" where the file says so. Android reads its clock when a recording ends.
    """

    duration: float | None
    frame_rate: float | None
    created: datetime | None
    phone: str


@dataclass(frozen=True, eq=False)
class Frame:
    """A decoded frame, `time` seconds after the video's start. Only `picture` pays for conversion to BGR."""

    time: float
    _decoded: "VideoFrame"
    _orientation: int
    _pixel_aspect: float

    def picture(self, long_side: int | None = None) -> Picture:
        """Upright BGR pixels, shrunk to `long_side` if they are larger."""
        if self._decoded.color_trc in (HLG, PQ):
            pixels = tone_map(self._convert("bgr48le", long_side), self._decoded.color_trc)
        else:
            pixels = self._convert("bgr24", long_side)
        width, height = self._size
        return Picture(pixels, height, width) if self._orientation > 4 else Picture(pixels, width, height)

    def grey(self, long_side: int | None = None) -> np.ndarray:
        """A fast grey copy for measuring motion. Most video stores its brightness as a plane of bytes."""
        import cv2

        if self._decoded.format.name not in BYTE_LUMA:
            return self._convert("gray", long_side)
        plane, size = self._decoded.planes[0], self._reduced(long_side)
        luma = np.asarray(plane).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        luma = resampled(luma, *size)
        if self._decoded.color_range != FULL_RANGE:
            luma = cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)
        return turn_upright(luma, self._orientation)

    @property
    def _size(self) -> tuple[int, int]:
        """In square pixels. The squeezed side is stretched, so that no detail is lost."""
        aspect = self._pixel_aspect
        return round(self._decoded.width * max(1, aspect)), round(self._decoded.height / min(1, aspect))

    def _reduced(self, long_side: int | None) -> tuple[int, int]:
        width, height = self._size
        scale = min(1, long_side / max(width, height)) if long_side else 1
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _convert(self, pixel_format: str, long_side: int | None) -> np.ndarray:
        size = self._reduced(long_side)
        reformatter = _reformatter(get_ident(), pixel_format, size)
        converted = reformatter.reformat(self._decoded, *size, format=pixel_format, interpolation="AREA", threads=1)
        return turn_upright(np.ascontiguousarray(converted.to_ndarray()), self._orientation)


@dataclass(frozen=True)
class Group:
    """Frames that have not been decoded yet. `times` are in order, and no other frame needs the `spare` ones.

    `following` is the time of the next group's first frame, where that needs nothing of this group. `ends` decodes
    just the two groups' first frames, where both can be decoded alone.
    """

    times: list[float]
    spare: set[float]
    following: float | None
    ends: Callable[[], list[Frame]]


# From a group to the times of the frames that are wanted of it.
Chooser = Callable[[Group], Collection[float]]


@lru_cache(maxsize=16)
def _reformatter(thread: int, pixel_format: str, size: tuple[int, int]) -> "VideoReformatter":
    """One for each thread and use: it is slow to set up, and cannot be shared."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


def read_video_header(path: str | Path) -> VideoHeader:
    with _open(path) as (container, stream):
        created = None
        # Apple's tag carries the true zone, and survives trimming.
        tag = container.metadata.get("com.apple.quicktime.creationdate") or container.metadata.get("creation_time", "")
        with suppress(ValueError):
            created = datetime.fromisoformat(tag.split(";")[-1])  # FFmpeg 9 joins the values of a repeated tag
        phone = next((name for name, key in PHONE_TAGS.items() if key in container.metadata), "")
        return VideoHeader(_duration(container, stream), float(stream.average_rate or 0) or None, created, phone)


def read_frames(
    path: str | Path,
    start: float = 0,
    choose: Chooser | None = None,
    devices: Sequence[Device] = (),
    sparse: bool = False,
) -> Iterator[Frame]:
    """The frames from `start` seconds on: all, or those that are chosen and those that had to be decoded for them.

    `devices` are hardware decoders to try. `sparse` gives up the frames that lie between two groups and need both,
    so that each key frame begins a group.
    A damaged video yields all that decodes, and then raises UnreadableVideo, saying how much was missed.
    """
    with _open(path, exact_decoder(partial(_open, path), devices)) as (container, stream):
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", HARDWARE_THREADS if codec.is_hwaccel else 0
        first, unit = stream.start_time or 0, stream.time_base or 1
        usual_step = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        duration = _duration(container, stream)
        aspect = float(stream.sample_aspect_ratio or 1)
        aspect = aspect if 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT else 1
        if start > 0 and "mp4" in container.format.name:  # other containers may land after the time asked for
            container.seek(first + int(start / unit), stream=stream)
        end, undecodable, orientation = 0.0, 0, 0
        packets = _packets(container, stream)
        for decoded in _decode(_chosen(packets, stream, start, choose, sparse) if choose else packets):
            if decoded is None:
                undecodable += 1
                continue
            time = end if decoded.pts is None else _seconds(stream, decoded.pts)
            end = time + (float(decoded.duration * unit) or usual_step)
            orientation = orientation or _orientation(decoded)
            if time >= start:
                yield Frame(time, decoded, orientation, aspect)

    remedy = "copy it again from the camera"
    if duration and duration - end > max(END_SLACK_SECONDS, 2 * usual_step):
        missed = f"stops decoding at {end:.1f} s of {duration:.1f} s, so {duration - end:.1f} s were missed"
        raise UnreadableVideo(f"{path} {missed}: {remedy}.")
    if undecodable:
        missed = f"{undecodable} of its frames ({undecodable * usual_step:.1f} s) were missed"
        raise UnreadableVideo(f"{path} is damaged, and {missed}: {remedy}.")
    if not end:
        raise UnreadableVideo(f"{path} has no frames: {remedy}.")


@contextmanager
def _open(path: str | Path, decoder: "HWAccel | None" = None) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av

    # Cameras write tags in any encoding. From PyAV 19 on, which needs Python 3.12, that is no error.
    tolerance: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # FFmpeg would take the start of a relative name such as `12:30.mp4` for a protocol.
        container = av.open(str(Path(path).absolute()), hwaccel=decoder, **tolerance)
    except av.FFmpegError as error:
        cause = f"cannot be opened as a video ({error.strerror})"
        raise UnreadableVideo(f"{path} {cause}: check the path, or copy it again from the camera.") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise UnreadableVideo(f"{path} holds no pictures that can be decoded: convert it to H.264, or remove it.")
        yield container, container.streams.video[0]


def _chosen(
    packets: Iterator["Packet"], stream: "VideoStream", start: float, choose: Chooser, sparse: bool
) -> Iterator["Packet"]:
    if not (role := role_reader(stream, sparse)):
        yield from packets
        return
    alone = lru_cache(maxsize=2)(partial(_decode_alone, stream))
    for whole_group, fresh in groups(packets, role):
        group = [packet for packet in whole_group if role(packet) is not Role.LEADING] if sparse else whole_group
        if any(packet.pts is None for packet in (*group, fresh) if packet and packet.size):
            yield from group
            continue
        timed = {n: _seconds(stream, packet.pts) for n, packet in enumerate(group) if packet.pts is not None}
        shown = {n: time for n, time in timed.items() if time >= start and not group[n].is_discard}
        spare = [n in timed and role(packet) is Role.SPARE for n, packet in enumerate(group)]
        ends = [group[0], fresh] if fresh and role(group[0]) is Role.FRESH else []
        offer = Group(
            sorted(shown.values()),
            {time for n, time in shown.items() if spare[n]},
            _seconds(stream, fresh.pts or 0) if fresh else None,
            partial(lambda ends: [frame for packet in ends for frame in alone(packet)], ends),
        )
        chosen = set(choose(offer)) if shown else set()
        wanted = {n for n, time in shown.items() if time in chosen}
        yield from (group[n] for n in needed(spare, wanted, fresh is not None))


def _decode_alone(stream: "VideoStream", packet: "Packet") -> list[Frame]:
    """Decodes without rotating or stretching. A damaged packet gives no frame."""
    import av

    decoder = av.CodecContext.create(stream.codec_context.name, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.extradata, decoder.thread_count = stream.codec_context.extradata, 1
    with suppress(av.FFmpegError):
        decoded = [*decoder.decode(packet), *decoder.decode(None)]
        return [Frame(_seconds(stream, packet.pts or 0), each, 1, 1) for each in decoded]
    return []


def _seconds(stream: "VideoStream", pts: int) -> float:
    return float((pts - (stream.start_time or 0)) * (stream.time_base or 1))


def _decode(packets: Iterable["Packet"]) -> Iterator["VideoFrame | None"]:
    """Yields None for each packet that does not decode, and goes on: the next key frame mends the picture."""
    import av

    try:
        for packet in packets:
            try:
                yield from packet.decode()  # type: ignore[misc]
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _packets(container: "InputContainer", stream: "VideoStream") -> Iterator["Packet"]:
    """PyAV raises an error at a stream that begins in mid-file, such as a dash-cam's GPS. Reading can go on."""
    flushed = False
    while not flushed:
        with suppress(IndexError):
            for packet in container.demux(stream):
                flushed = not packet.size
                yield packet
            return


def _duration(container: "InputContainer", stream: "VideoStream") -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska keeps a stream's end in a tag. The container's length is that of the sound, if that runs longer.
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    with suppress(KeyError, ValueError):
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - start
    return container.duration / 1e6 if container.duration else None


def _orientation(frame: "VideoFrame") -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    return ORIENTATIONS.get((a, b, c, d), 1)
