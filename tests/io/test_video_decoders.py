"""No hardware is needed: the processor stands in for a decoder, with or without a fault."""

from contextlib import contextmanager

import av
import numpy as np
import pytest

from rdd.io import video_decoders
from rdd.io.video_decoders import Device, exact_decoder, offered_devices
from survey import simulation

EXACT, INEXACT, BROKEN = Device("videotoolbox"), Device("d3d11va"), Device("vaapi")


@pytest.fixture
def opener(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    pictures = [np.roll(noise, step, 0) // 4 + 90 for step in range(10)]
    path = simulation.write_video(tmp_path / "a.mp4", np.arange(10) / 30, pictures, options={"crf": "35"})
    monkeypatch.setattr(video_decoders, "_decoder", lambda device: device)
    monkeypatch.setattr(video_decoders, "_verdicts", {})

    @contextmanager
    def open_video(device):
        open_video.devices.append(device)
        if device == BROKEN:
            raise RuntimeError("no stream is compatible")
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"skip_loop_filter": "all"} if device == INEXACT else {}
            yield container, stream

    open_video.devices = []
    return open_video


def test_only_a_decoder_that_gives_the_same_frames_is_used(opener):
    assert exact_decoder(opener, [BROKEN, INEXACT]) is None
    assert exact_decoder(opener, [BROKEN, INEXACT, EXACT]) == EXACT
    assert [opener.devices.count(device) for device in (BROKEN, INEXACT, EXACT)] == [1, 1, 1]


def test_the_gpu_in_use_comes_before_the_built_in_decoder(monkeypatch):
    monkeypatch.setattr("av.codec.hwaccel.hwdevices_available", lambda: ["cuda", "dxva2", "d3d11va"])
    assert offered_devices(1) == (Device("cuda", 1), Device("d3d11va")) and offered_devices(None) == (INEXACT,)
