"""A filmed drive past marks of known size and place."""

import numpy as np

from survey import painted, simulation

APART, RATE = 11, 24


def errors(folder, seed, count, backward=False):
    """For each defect that is found: its class, its size's relative error and its position's in metres, or None."""
    random = np.random.default_rng(seed)
    height, speed = random.uniform(1.2, 2.2), random.uniform(8, 13)
    camera = simulation.Camera((480, 270), height, random.uniform(5, 20), random.uniform(60, 100), backward)
    length = APART * (count + 3)
    road, marks = simulation.Road(length), []
    for index in range(count):
        label, left, near = index % 2, random.uniform(-1.4, 0.6), APART * (index + 1.5)
        width, long = (random.uniform(0.4, 1.1), random.uniform(0.5, 1.5)) if label else (0.3, random.uniform(1, 3))
        painted.paint(road, label, left, near, width, long)
        longitude, latitude, back = simulation.GEOD.fwd(*simulation.ORIGIN, 60, near + long / 2)
        middle = simulation.GEOD.fwd(longitude, latitude, back - 90, left + width / 2)[:2]
        marks.append((painted.CLASSES[label], middle, width * long if label else long))
    times = np.arange(0, length / speed, 1 / RATE)
    pictures = (camera.shoot(road, speed * time, 0.3 * np.sin(8 * time)) for time in times)
    video = simulation.write_video(folder / "a.mp4", times, pictures)
    seconds = np.arange(times[-1] + 1)
    noise = simulation.gps_noise(len(seconds), seed, 0.5, 0.3)
    places = map(simulation.displace, map(simulation.position, speed * seconds), *noise.T)
    track = simulation.write_gpx(folder / "track.gpx", seconds, places)

    found = []
    for defect in painted.survey([video], folder / "out", track, spacing=1.5, offset=0, camera_height=height).defects:
        name, size = defect["properties"]["class"], defect["properties"]["area_m2"] or defect["properties"]["length_m"]
        position = defect["geometry"]["coordinates"]
        metres, truth = min((simulation.metres_between(position, at), true) for kind, at, true in marks if kind == name)
        found.append(size and (name, size / truth - 1, metres))
    return found
