from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest

from rdd.io.video import UnreadableVideo, read_frames, read_video_header
from rdd.io.video_decoders import Device

STEADY = range(0, 3000, 100)


def write_clip(path, milliseconds=STEADY, rotation=0, mirrored=False, **metadata):
    """Frame n has brightness 8 n, noise to give it bulk, and a red top left corner."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        container.metadata.update(metadata)
        stream = container.add_stream("libx264", rate=10, width=96, height=64, options={"g": "5", "crf": "15"})
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index, time in enumerate(milliseconds):
            pixels = np.full((64, 96, 3), 8 * index, np.uint8)
            pixels[:16, :16] = (0, 0, 255)
            pixels[24:40, 32:64] = random.integers(0, 256, (16, 32, 1))
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_frames_keep_their_own_times(tmp_path, suffix):
    milliseconds = [0, 40, 80, 500, 540, 1400, 1500, 1600]
    frames = list(read_frames(write_clip(tmp_path / f"道 [1].{suffix}", milliseconds)))
    assert [round(1000 * frame.time) for frame in frames] == milliseconds
    assert [round(frame.picture().pixels[56, 80].mean() / 8) for frame in frames] == list(range(8))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_frames_are_upright(tmp_path, quarter_turns, mirrored):
    stored = next(read_frames(write_clip(tmp_path / "plain.mp4", [0]))).picture().pixels
    picture = next(read_frames(write_clip(tmp_path / "a.mp4", [0], 90 * quarter_turns, mirrored))).picture()
    expected = np.rot90(stored, quarter_turns)[:, :: -1 if mirrored else 1]
    assert np.array_equal(picture.pixels, expected) and picture.pixels.flags.c_contiguous
    assert (picture.height, picture.width) == expected.shape[:2]


def test_a_reduced_picture_keeps_the_full_size(tmp_path):
    picture = next(read_frames(write_clip(tmp_path / "a.mp4", [0], 90))).picture(long_side=48)
    assert (picture.pixels.shape, picture.width, picture.height) == ((48, 32, 3), 64, 96)
    assert next(read_frames(tmp_path / "a.mp4")).grey(48).shape == (48, 32)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_reading_from_the_middle(tmp_path, suffix):
    frames = list(read_frames(write_clip(tmp_path / f"a.{suffix}"), start=1.7))
    assert [round(1000 * frame.time) for frame in frames] == list(STEADY)[17:]
    assert round(frames[0].picture().pixels[56, 80].mean() / 8) == 17


def test_the_header(tmp_path, monkeypatch):
    write_clip(tmp_path / "12:30.mp4", creation_time="2024-05-06T07:08:09Z")
    monkeypatch.chdir(tmp_path)
    header = read_video_header("12:30.mp4")
    assert header.created == datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
    assert header.duration == pytest.approx(3, abs=0.11)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_cut_video_gives_what_it_has_and_says_what_is_missing(tmp_path, suffix):
    path = write_clip(tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    times = []
    with pytest.raises(UnreadableVideo, match=r"cut\.... stops decoding at [01]\.\d s of [23]\.\d s, so [12]\.\d s"):
        for frame in read_frames(path):
            times.append(frame.time)
    assert 5 < len(times) < 20


def test_damage_in_the_middle_is_passed_and_reported(tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 1500] = bytes(1500)
    path.write_bytes(content)
    times = []
    with pytest.raises(UnreadableVideo, match="is damaged"):
        for frame in read_frames(path):
            times.append(frame.time)
    assert times[-1] == pytest.approx(2.9)


@pytest.mark.parametrize("content", [b"", b"not a video"])
def test_other_files_are_named(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UnreadableVideo, match=r"a\.mp4 cannot be opened as a video"):
        read_video_header(tmp_path / "a.mp4")


def write_frame(path, frame, **codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", width=frame.width, height=frame.height, options={"crf": "1"})
        for name, value in {"pix_fmt": frame.format.name, **codec}.items():
            setattr(stream.codec_context, name, value)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(("stored", "aspect"), [((48, 64), Fraction(4, 3)), ((64, 32), Fraction(1, 2))])
def test_squeezed_pixels_are_made_square(tmp_path, stored, aspect):
    frame = av.VideoFrame(*stored, "yuv420p")
    (frame,) = read_frames(write_frame(tmp_path / "a.mp4", frame, sample_aspect_ratio=aspect))
    picture = frame.picture()
    assert (picture.pixels.shape, picture.width, picture.height) == ((64, 64, 3), 64, 64)
    assert frame.grey(32).shape == (32, 32)


@pytest.mark.parametrize(
    ("transfer", "white", "red"), [(18, 0.75, (0.29, 0.43)), (16, 0.58, (0.32, 0.41))], ids=["HLG", "PQ"]
)
def test_hdr_looks_as_an_ordinary_camera_shows_it(tmp_path, transfer, white, red):
    """BT.2408 puts an 18% grey card at 38% of either signal. In sRGB it is 118."""
    signal = np.zeros((32, 128, 3))
    signal[:, :32], signal[:, 32:64], signal[:, 64:96], signal[:, 96:] = 0.38, white, 1, (red[1], red[0], red[0])
    frame = av.VideoFrame.from_ndarray((65535 * signal).astype(np.uint16), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
    path = write_frame(tmp_path / "a.mp4", frame, color_trc=transfer, color_primaries=9, colorspace=9, color_range=1)
    grey, card, sun, brick = next(read_frames(path)).picture().pixels[16, 16::32].astype(int)
    assert grey == pytest.approx([118] * 3, abs=4) and 235 < card.min() <= card.max() < sun.min()
    assert brick[2] - brick[1] > 1.5 * 255 * (red[1] - red[0])  # wide-gamut colours are not left pale


@pytest.mark.parametrize("streams", [1, 8, 40])
def test_data_streams_that_begin_in_mid_file_cost_no_frame(tmp_path, streams):
    path = write_clip(tmp_path / "a.ts", range(0, 30_000, 1000))
    content = path.read_bytes()
    private = b"\0\0\1\xbf" + (178).to_bytes(2) + bytes(178)
    packets = b"".join(bytes([0x47, 0x43, index, 0x10]) + private for index in range(streams))
    middle = len(content) // 2 // 188 * 188
    path.write_bytes(content[:middle] + packets + content[middle:])
    assert [frame.time for frame in read_frames(path)] == list(range(30))


ENCODINGS = {
    "P-frames": ("libx264", "bframes=0:scenecut=0"),
    "B-pyramid": ("libx264", "bframes=3:b-adapt=0:scenecut=0"),
    "open groups": ("libx264", "bframes=2:b-adapt=0:scenecut=0:open-gop=1"),
    "intra refresh": ("libx264", "intra-refresh=1"),
    "HEVC": ("libx265", "bframes=3:b-adapt=0:scenecut=0:open-gop=0:log-level=none"),
    "open HEVC": ("libx265", "bframes=3:b-adapt=0:scenecut=0:log-level=none"),
    "layered HEVC": ("libx265", "bframes=3:b-adapt=0:temporal-layers=2:open-gop=0:log-level=none"),
}


def write_pan(path, encoding):
    codec, settings = ENCODINGS[encoding]
    ground = np.random.default_rng(0).integers(0, 256, (16, 64, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(str(path), "w") as container:
        options = {f"{codec[3:]}-params": f"keyint=12:{settings}"}
        stream = container.add_stream(codec, rate=10, width=64, height=64, options=options)
        for index in range(48):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(ground[:, index : index + 64].copy(), "bgr24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_chosen_frames_come_without_the_rest_and_to_the_pixel(tmp_path, encoding, suffix):
    path = write_pan(tmp_path / f"a.{suffix}", encoding)
    every = {frame.time: frame.picture().pixels for frame in read_frames(path)}
    wanted = {list(every)[index] for index in (1, 5, 11, 26, 29, 41)}
    offered = []
    frames = list(read_frames(path, choose=lambda group: offered.extend(group.times) or wanted))
    assert offered == list(every) and wanted <= {frame.time for frame in frames}
    assert all(np.array_equal(frame.picture().pixels, every[frame.time]) for frame in frames)
    assert len(frames) <= {"intra refresh": 48, "open groups": 38, "open HEVC": 36, "layered HEVC": 36}.get(
        encoding, 30
    )


def test_choosing_frames_hides_no_cut(tmp_path):
    path = write_clip(tmp_path / "cut.mp4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableVideo, match="stops decoding"):
        list(read_frames(path, choose=lambda group: group.times[:1]))


def test_a_gpu_that_is_not_there_leaves_the_work_to_the_processor(tmp_path):
    assert len(list(read_frames(write_clip(tmp_path / "a.mp4"), devices=[Device("cuda", 99)]))) == len(STEADY)


@pytest.mark.parametrize("long_side", [None, 48, 20])
def test_grey_is_the_pictures_brightness(tmp_path, long_side):
    *_, frame = read_frames(write_clip(tmp_path / "a.mp4", rotation=90))
    brightness = frame.picture(long_side).pixels @ [0.114, 0.587, 0.299]
    assert np.median(np.abs(frame.grey(long_side) - brightness)) < 3


def test_a_tag_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = tmp_path / "clip.mp4"
    write_clip(path, title="Stra?e")
    path.write_bytes(path.read_bytes().replace(b"Stra?e", "Straße".encode("latin-1")))
    assert read_video_header(path).duration
    assert len(list(read_frames(path))) == len(STEADY)
