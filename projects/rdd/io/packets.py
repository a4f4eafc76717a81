"""Which packets of an H.264 or HEVC stream may go undecoded, without any other frame changing by a pixel."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import Packet, VideoStream

START_CODE = re.compile(b"\0\0\1(?=.)", re.DOTALL)
# A group without a fresh start is cut after so many packets, to bound the memory.
MOST_PACKETS = 120
# How HEVC's video parameter set begins where there is one temporal layer. With more, a higher one may use any frame.
ONE_LAYER = b"\x40\x01\x0c\x01"
OPEN_KEY_FRAME, LEADING_FRAMES = 21, (8, 9)  # HEVC's CRA and RASL
PROGRESSIVE = (0, 1)  # FFmpeg's field orders. The two fields of an interlaced frame may be a packet each.


class Role(Enum):
    FRESH = "nothing from here on refers to an earlier frame"
    SPARE = "no frame refers to this one"
    NEEDED = "others may refer to it"
    LEADING = "it is stored after a key frame, but shown before it, and needs the group before"


def role_reader(stream: "VideoStream", sparse: bool = False) -> Callable[["Packet"], Role] | None:
    """Gives a function that tells a packet's role, or None if every packet must be decoded.

    It reads the packets, because containers' key-frame flags are unreliable. With `sparse`, the key frames of HEVC's
    open groups count as fresh starts, which they are for all but their leading frames.
    """
    codec, setup = stream.codec_context, stream.codec_context.extradata or b""
    if codec.name not in ("h264", "hevc") or codec.field_order not in PROGRESSIVE:
        return None
    if codec.has_b_frames and stream.container.format.name == "avi":  # it has no times for showing frames
        return None
    hevc, one_layer = codec.name == "hevc", ONE_LAYER in setup
    length_at = 21 if hevc else 4
    length_bytes = 1 + setup[length_at] % 4 if setup[:1] == b"\1" and len(setup) > length_at else 0

    def role(packet: "Packet") -> Role:
        carries_settings = False
        for header in _unit_headers(memoryview(packet), length_bytes) if packet.size else ():
            kind = header >> 1 & 63 if hevc else header & 31
            if kind in ((19, 20) if hevc else (5,)) or (hevc and sparse and kind == OPEN_KEY_FRAME):
                return Role.FRESH
            if hevc and sparse and kind in LEADING_FRAMES:
                return Role.LEADING
            if kind < 32 if hevc else kind == 1:
                spare = one_layer and kind < 16 and kind % 2 == 0 if hevc else header < 32
                return Role.SPARE if spare and not carries_settings else Role.NEEDED
            carries_settings |= kind in ((32, 33, 34) if hevc else (7, 8))
        return Role.NEEDED

    return role


def _unit_headers(content: memoryview, length_bytes: int) -> Iterator[int]:
    """The first byte of each NAL unit. A unit follows its length, or else a start code."""
    if not length_bytes:
        yield from (content[match.end()] for match in START_CODE.finditer(content))
        return
    at = length_bytes
    while at < len(content) and (length := int.from_bytes(content[at - length_bytes : at])):
        yield content[at]
        at += length + length_bytes


def groups(
    packets: Iterable["Packet"], role: Callable[["Packet"], Role]
) -> Iterator[tuple[list["Packet"], "Packet | None"]]:
    """Runs of packets in decoding order, each with the fresh start that follows it, if one does."""
    from av import FFmpegError

    group: list[Packet] = []
    try:
        for packet in packets:
            fresh = role(packet) is Role.FRESH
            if group and (fresh or (len(group) >= MOST_PACKETS and _is_latest(packet, group))):
                yield group, packet if fresh else None
                group = []
            group.append(packet)
    except FFmpegError:
        yield group, None  # what was read before the damage
        raise
    yield group, None


def _is_latest(packet: "Packet", group: Sequence["Packet"]) -> bool:
    """Whether it is shown after all frames of the group, or the group is so long that its times must be broken."""
    return len(group) >= 2 * MOST_PACKETS or (packet.pts or 0) > max(each.pts or 0 for each in group)


def needed(spare: Sequence[bool], wanted: Collection[int], fresh_after: bool) -> list[int]:
    """The indices of the packets of a group that it takes to decode the `wanted` ones, and the next group."""
    end = max(wanted, default=-1) + 1 if fresh_after else len(spare)
    return [index for index in range(end) if index in wanted or not spare[index]]
