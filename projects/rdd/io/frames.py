"""Chosen frames of a video, as image files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rdd.io.images import write_image
from rdd.io.video import Frame, UnreadableVideo, read_frames

# Frames' times are stored to the millisecond.
SLACK_SECONDS = 0.002
# For a frame this near, it is faster to keep decoding than to seek.
SEEK_SECONDS = 3


def save_frames(video: Path, times: Iterable[float], folder: Path) -> dict[float, Path]:
    """The JPEG file of each time. Its number counts milliseconds."""
    saved: dict[float, Path] = {}
    frames: Iterator[Frame] = iter(())
    frame = None
    for time in sorted(set(times)):
        if not frame or time - frame.time > SEEK_SECONDS:
            frames = read_frames(video, max(0, time - SLACK_SECONDS))
        frame = next((frame for frame in frames if frame.time >= time - SLACK_SECONDS), None)
        if not frame or frame.time > time + SLACK_SECONDS:
            raise UnreadableVideo(f"{video} has no frame at {time:.3f} s: give the video that was searched.")
        saved[time] = folder / f"{video.stem}_{round(1000 * time):08}.jpg"
        write_image(saved[time], frame.picture().pixels)
    return saved
