"""The whole-process speed and peak memory of `rdd survey` on 1080p H.264 video, 30 frames a second, at 50 km/h.

    python benchmarks/survey_speed.py DATA [--model MODEL] [--seconds 60 600]

A clip of the simulated road is encoded once, as a dashcam would (High profile, 16 Mbit/s), and repeated to each length.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
from survey_drive import FRAME_RATE, build_road, nod, simulation

SPEED = 50 / 3.6
CLIP_SECONDS = 10
ENCODER = {"preset": "veryfast", "profile": "high", "b": "16M", "g": "30"}


def encode_clip(data, path):
    road, _ = build_road(data, SPEED * CLIP_SECONDS + 20, seed=0)
    times, camera = np.arange(CLIP_SECONDS * FRAME_RATE) / FRAME_RATE, simulation.Camera(size=(1920, 1080))
    pictures = (camera.shoot(road, along, nod(along)) for along in SPEED * times)
    simulation.write_video(path.with_suffix(".mov"), times, pictures, options=ENCODER).rename(path)


def repeat(clip, path, count):
    with av.open(str(path), "w") as target:
        target.metadata["creation_time"] = simulation.START.isoformat()
        for index in range(count):
            with av.open(str(clip)) as source:
                if not index:
                    stream = target.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.dts is not None:
                        shift = round(index * CLIP_SECONDS / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)


def measure(clip, seconds, options, folder):
    """Wall seconds, CPU seconds and peak megabytes."""
    video, times = folder / "drive.mp4", np.arange(seconds + 1)
    repeat(clip, video, seconds // CLIP_SECONDS)
    gpx = simulation.write_gpx(folder / "drive.gpx", times, map(simulation.position, SPEED * times))
    command = [sys.executable, "-m", "rdd", "survey", video, "--track", gpx, "--out", folder / str(seconds), *options]
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The survey failed.")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="RDD2022, with its Chinese folders")
    parser.add_argument("--model")
    parser.add_argument("--seconds", type=int, nargs="*", default=[60, 600], help=f"multiples of {CLIP_SECONDS}")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_speed"))
    args = parser.parse_args()

    clip, options = args.work_dir / "clip.mp4", ["--model", args.model] if args.model else []
    if not clip.exists():
        args.work_dir.mkdir(parents=True, exist_ok=True)
        # In a process of its own: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(encode_clip, args.data, clip).result()
    print(f"{8e-6 * clip.stat().st_size / CLIP_SECONDS:.1f} Mbit/s, {len(os.sched_getaffinity(0))} cores")
    # The first run on a computer compiles the model.
    subprocess.run([sys.executable, "-c", f"import rdd; rdd.Predictor({args.model!r})"], check=True)
    for seconds in args.seconds:
        with tempfile.TemporaryDirectory(dir=args.work_dir) as folder:
            wall, cpu, megabytes = measure(clip, seconds, options, Path(folder))
        print(
            f"{seconds} s driven: {wall:.1f} s ({seconds / wall:.1f} times faster), {cpu:.1f} CPU s, {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
