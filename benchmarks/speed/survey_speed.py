"""The whole-process speed and peak memory of `rdd survey` on video at 30 frames a second and 50 km/h.

    python -m benchmarks.speed.survey_speed DATA [--model MODEL] [--rows h264-1080p ...] [--seconds 60 600]

For each row, a clip of the simulated road is encoded once, as a dash-cam would, with a key frame a second. It is
repeated to each length. Three processes take turns on it: one that decodes every frame and does nothing else, a survey,
and a quick survey. `--files` cuts the drive into so many files.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from benchmarks.survey.drive import CAMERA, FRAME_RATE, build_road, nod, simulation

SPEED = 50 / 3.6
QUICK = ["--spacing", "14"]
DECODE = """
import sys
from rdd.io.video import read_frames

for path in sys.argv[1:]:
    for frame in read_frames(path):
        pass
"""
H264 = {"preset": "veryfast", "profile": "high", "g": "30"}
# A camera's encoder keeps to one pattern. Left to itself, x264 uses next to no B-frames on a road.
B_FRAMES = {"x264-params": "bframes=2:b-adapt=0:b-pyramid=none:scenecut=0"}
HEVC = {"preset": "ultrafast", "x265-params": "keyint=30:open-gop=0:bframes=0:log-level=error"}


class Row(NamedTuple):
    size: tuple[int, int]
    codec: str
    options: dict[str, str]
    clip_seconds: int


ROWS = {
    "h264-1080p": Row((1920, 1080), "libx264", H264 | {"b": "16M"}, 10),
    "h264-1080p-b": Row((1920, 1080), "libx264", H264 | B_FRAMES | {"b": "16M"}, 10),
    "h264-1080p-8M": Row((1920, 1080), "libx264", H264 | {"b": "8M"}, 5),
    "hevc-1080p": Row((1920, 1080), "libx265", HEVC | {"b": "10M"}, 5),
    "h264-4k": Row((3840, 2160), "libx264", H264 | {"b": "45M"}, 2),
    "hevc-4k": Row((3840, 2160), "libx265", HEVC | {"b": "30M"}, 2),
}


def encode_clip(data, path, row, seed=0, camera=CAMERA):
    """Returns the defects' rectangles."""
    road, defects = build_road(data, SPEED * row.clip_seconds + 20, seed)
    times, camera = np.arange(row.clip_seconds * FRAME_RATE) / FRAME_RATE, replace(camera, size=row.size)
    pictures = (camera.shoot(road, along, nod(along)) for along in SPEED * times)
    simulation.write_video(path.with_suffix(".mov"), times, pictures, options=row.options, codec=row.codec).rename(path)
    return defects


def clip_of(name, data, work_dir):
    clip = work_dir / f"{name}.mp4"
    if not clip.exists():
        work_dir.mkdir(parents=True, exist_ok=True)
        in_own_process(encode_clip, data, clip, ROWS[name])
    return clip


def in_own_process(function, *arguments):
    """A child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def repeat(clip, clip_seconds, path, count, start=0):
    with av.open(str(path), "w") as target:
        target.metadata["creation_time"] = (simulation.START + timedelta(seconds=start)).isoformat()
        for index in range(count):
            with av.open(str(clip)) as source:
                if not index:
                    stream = target.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.dts is not None:
                        shift = round(index * clip_seconds / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)


def write_track(path, seconds, seed=0):
    """With a receiver's drift and jitter."""
    times = np.arange(seconds + 1)
    errors = simulation.gps_noise(len(times), seed)
    places = [simulation.displace(simulation.position(SPEED * t), *e) for t, e in zip(times, errors, strict=True)]
    return simulation.write_gpx(path, times, places)


def timed(*arguments):
    """Wall seconds, CPU seconds and peak megabytes of a Python process."""
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("It failed.")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(name, seconds, args):
    """The medians of `timed` for decoding, a survey and a quick survey."""
    clip, clip_seconds = clip_of(name, args.data, args.work_dir), ROWS[name].clip_seconds
    with tempfile.TemporaryDirectory(dir=args.work_dir) as folder:
        length = seconds // args.files
        videos = [Path(folder, f"drive{index:03}.mp4") for index in range(args.files)]
        for index, video in enumerate(videos):
            repeat(clip, clip_seconds, video, length // clip_seconds, index * length)
        survey = ["-m", "rdd", "survey", *videos, "--track", write_track(Path(folder, "track.gpx"), seconds)]
        survey += ["--model", args.model] if args.model else []
        os.sync()  # or the survey's first save would wait for the video to reach the disk
        rounds = [
            [
                timed("-c", DECODE, *videos),
                timed(*survey, "--out", Path(folder, f"full{turn}")),
                timed(*survey, *QUICK, "--out", Path(folder, f"quick{turn}")),
            ]
            for turn in range(args.rounds)
        ]
    return np.median(rounds, axis=0)


def warm_up(model):
    """The first run on a computer compiles the model, perhaps for each shape."""
    code = f"import numpy, rdd; list(rdd.Predictor({model!r}).predict(numpy.zeros((1080, 1920, 3), 'uint8')))"
    subprocess.run([sys.executable, "-c", code], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="RDD2022, with its Chinese folders")
    parser.add_argument("--model")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seconds", type=int, nargs="+", default=[60], help="multiples of 10")
    parser.add_argument("--files", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_speed"))
    args = parser.parse_args()

    warm_up(args.model)
    print("| Video | Mbit/s | Driven | Decoding alone | Survey | Times as long | Quick survey | Times the driving |")
    print("|---" * 8 + "|")
    for name in args.rows:
        rate = 8e-6 * clip_of(name, args.data, args.work_dir).stat().st_size / ROWS[name].clip_seconds
        for seconds in args.seconds:
            runs = measure(name, seconds, args)
            decoding, full, quick = (f"{wall:.1f} s ({cpu:.1f} s of CPU), {size:.0f} MB" for wall, cpu, size in runs)
            ratio, speed = runs[1, 0] / runs[0, 0], seconds / runs[2, 0]
            cells = f"`{name}`", f"{rate:.0f}", f"{seconds} s", decoding, full, f"{ratio:.2f}", quick, f"{speed:.1f}"
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
