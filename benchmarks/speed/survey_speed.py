"""The whole-process speed and peak memory of `rdd survey` on video at 30 frames a second and 50 km/h.

    python -m benchmarks.speed.survey_speed DATA [--model MODEL] [--rows h264-1080p ...] [--seconds 60 600]

For each row, a clip of the simulated road is encoded once, as a dash-cam would, and repeated to each length.
`decoding alone` is the speed at which the same cores decode every frame and do nothing else.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from benchmarks.survey.drive import CAMERA, FRAME_RATE, build_road, nod, simulation

from rdd.io.video import read_frames

SPEED = 50 / 3.6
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


def repeat(clip, clip_seconds, path, count):
    with av.open(str(path), "w") as target:
        target.metadata["creation_time"] = simulation.START.isoformat()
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


def decoding_speed(clip):
    began = time.perf_counter()
    return sum(1 for _ in read_frames(clip)) / FRAME_RATE / (time.perf_counter() - began)


def measure(name, seconds, data, work_dir, model=None):
    """Wall seconds, CPU seconds and peak megabytes of a row's survey."""
    clip, clip_seconds = clip_of(name, data, work_dir), ROWS[name].clip_seconds
    with tempfile.TemporaryDirectory(dir=work_dir) as folder:
        video, gpx = Path(folder, "drive.mp4"), write_track(Path(folder, "track.gpx"), seconds)
        repeat(clip, clip_seconds, video, seconds // clip_seconds)
        os.sync()  # or the survey's first save would wait for the video to reach the disk
        command = [sys.executable, "-m", "rdd", "survey", video, "--track", gpx, "--out", Path(folder, "out")]
        began = time.perf_counter()
        process = subprocess.Popen(command + (["--model", model] if model else []), stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The survey failed.")
        return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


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
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_speed"))
    args = parser.parse_args()

    warm_up(args.model)
    print(f"| Video | Mbit/s | Driven | On {len(os.sched_getaffinity(0))} cores | Times as fast ", end="")
    print("| Decoding alone | CPU | Memory |\n" + "|---" * 8 + "|")
    for name in args.rows:
        clip = clip_of(name, args.data, args.work_dir)
        rate, decoding = 8e-6 * clip.stat().st_size / ROWS[name].clip_seconds, in_own_process(decoding_speed, clip)
        for seconds in args.seconds:
            wall, cpu, megabytes = measure(name, seconds, args.data, args.work_dir, args.model)
            print(
                f"| `{name}` | {rate:.0f} | {seconds} s | {wall:.1f} s | {seconds / wall:.1f} | {decoding:.1f} "
                f"| {cpu:.1f} s | {megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
