"""Drives through a made-up town, with stops and turns, filmed by a camera whose clock is wrong."""

from dataclasses import dataclass
from datetime import timedelta

import cv2
import numpy as np

from survey import simulation

STEP = 0.05  # seconds
TEXTURE_METRES, PIXELS_A_METRE = 64, 8
FRAME_RATE = 15


@dataclass(frozen=True)
class Drive:
    """Metres east and north, and the heading clockwise from north, at each time."""

    times: np.ndarray
    east: np.ndarray
    north: np.ndarray
    heading: np.ndarray

    def at(self, time):
        return [np.interp(time, self.times, values) for values in (self.east, self.north, self.heading)]

    def position(self, time, noise=(0, 0)):
        return simulation.displace(simulation.ORIGIN, *np.add(self.at(time)[:2], noise))


def plan(seconds, seed, events=("stop", "turn")):
    """Something happens every 10 to 25 s. In between, the driver changes speed, unless there are no events at all."""
    random = np.random.default_rng(seed)
    time, cruise = 0, random.uniform(8, 15)
    speeds, turning = [(0, cruise)], [(0, 0)]
    while events and time < seconds:
        time += random.uniform(10, 25)
        speeds.append((time, cruise * random.uniform(0.9, 1.1)))
        stops = random.choice(events) == "stop"
        slowest, braking, held = (0, 5, random.uniform(3, 20)) if stops else (random.uniform(4, 8), 3, 5)
        speeds += [(time + braking, slowest), (time + braking + held, slowest)]
        if not stops:
            rate = random.choice([-1, 1]) * random.uniform(0.2, 0.45)
            turning += [(time + braking + at, rate * on) for at, on in ((0, 0), (1, 1), (4, 1), (5, 0))]
        time, cruise = time + braking + held + random.uniform(4, 8), random.uniform(8, 15)
        speeds.append((time, cruise))
    times = np.arange(0, seconds + STEP, STEP)
    speed, heading = np.interp(times, *np.transpose(speeds)), np.interp(times, *np.transpose(turning)).cumsum() * STEP
    return Drive(times, (speed * np.sin(heading)).cumsum() * STEP, (speed * np.cos(heading)).cumsum() * STEP, heading)


def write_track(path, drive, seed, every=1):
    seconds = np.arange(0, drive.times[-1], every)
    return simulation.write_gpx(path, seconds, map(drive.position, seconds, simulation.gps_noise(len(seconds), seed)))


def film(path, drive, start, seconds, clock_error, seed, backward=False, key_frames=30):
    """Over a mottled plain, from a camera that nods with the road and shakes with the engine."""
    random, side = np.random.default_rng(seed), TEXTURE_METRES * PIXELS_A_METRE
    layers = (cv2.resize(random.normal(size=(count, count)), (side, side)) for count in (16, 64, 256))
    ground = cv2.cvtColor((128 + 20 * sum(layers)).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    camera = simulation.Camera((160, 90), random.uniform(1.3, 2.2), random.uniform(5, 20), 90, backward)

    def shoot(time):
        east, north, heading = drive.at(time)
        sine, cosine = np.sin(heading), np.cos(heading)
        to_ground = np.array([[cosine, sine, east], [-sine, cosine, north], [0, 0, 1 / PIXELS_A_METRE]])
        homography = camera.homography(0.3 * np.sin(0.9 * (east + north)) + random.normal(0, 0.02))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpPerspective(
            ground, to_ground @ np.linalg.inv(homography), camera.size, flags=flags, borderMode=cv2.BORDER_WRAP
        )
        _, y, depth = homography @ [0, -40 if backward else 40, 1]
        picture[: max(0, int(y / depth))] = (220, 200, 180)  # the sky
        picture[-10:] = ground[:10, :160]  # the bonnet
        return picture

    times = np.arange(round(seconds * FRAME_RATE)) / FRAME_RATE
    created = simulation.START + timedelta(seconds=round(start + clock_error))
    return simulation.write_video(
        path, times, map(shoot, start + times), created, {"preset": "ultrafast", "g": str(key_frames)}
    )
