"""Hardware video decoders. One is used only where it gives exactly the frames that the processor gives."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from rdd.errors import UserError

if TYPE_CHECKING:
    from av import VideoStream
    from av.codec.hwaccel import HWAccel
    from av.container import InputContainer

# Those of macOS, Windows and Linux, as FFmpeg names them.
BUILT_IN = ("videotoolbox", "d3d11va", "vaapi")
COMPARED_FRAMES = 8


class Device(NamedTuple):
    kind: str
    number: int | None = None


Opener = Callable[["HWAccel | None"], AbstractContextManager[tuple["InputContainer", "VideoStream"]]]

_verdicts: dict[object, bool] = {}


def offered_devices(gpu: int | None) -> tuple[Device, ...]:
    """In the order of preference. `gpu` is the number of the NVIDIA GPU that is in use, if one is."""
    from av.codec.hwaccel import hwdevices_available

    devices = [*([] if gpu is None else [Device("cuda", gpu)]), *map(Device, BUILT_IN)]
    return tuple(device for device in devices if device.kind in hwdevices_available())


def exact_decoder(open_video: Opener, devices: Sequence[Device]) -> "HWAccel | None":
    """The first of the devices that decodes this kind of video exactly. Each kind is tried once on each device."""
    if not devices:
        return None
    with open_video(None) as (_, stream):
        codec = stream.codec_context
        kind = codec.name, codec.profile, codec.width, codec.height, codec.pix_fmt
    for device in devices:
        if (device, kind) not in _verdicts:
            frames = _first_frames(open_video, _decoder(device))
            _verdicts[device, kind] = bool(frames) and frames == _first_frames(open_video, None)
        if _verdicts[device, kind]:
            return _decoder(device)
    return None


def _decoder(device: Device) -> "HWAccel":
    from av.codec.hwaccel import HWAccel

    return HWAccel(device.kind, None if device.number is None else str(device.number), allow_software_fallback=False)


def _first_frames(open_video: Opener, decoder: "HWAccel | None") -> list[bytes]:
    """Their digests. Empty where the decoder cannot be reached, or fails."""
    from av import FFmpegError

    with suppress(UserError, FFmpegError, RuntimeError), open_video(decoder) as (file, stream):
        frames = islice(file.decode(stream), COMPARED_FRAMES)
        return [sha256(frame.to_ndarray(format="yuv444p16le").tobytes()).digest() for frame in frames]
    return []
