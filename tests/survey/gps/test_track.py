import numpy as np
import pytest

from rdd.survey.gps.fixes import Fixes
from rdd.survey.gps.track import Track
from survey.simulation import displace, distances, gps_noise, metres_between, position


def fixes_at(times, places):
    return Fixes.from_rows((time, place[1], place[0]) for time, place in zip(times, places, strict=True))


def track_of(times, places, max_gap=10):
    fixes = fixes_at(times, places)
    return Track(fixes[fixes.inlier_mask()], max_gap)


def error(track, time, truth):
    place = track.locate(time)
    return metres_between((place.longitude, place.latitude), truth)


@pytest.mark.parametrize("origin", [(14, 50), (179.999, -16.8), (-70, -54), (0, 89.99), (-0.001, 51.5)])
def test_positions_and_distances_are_right_anywhere(origin):
    track = track_of(range(31), [position(14 * time, origin, 90) for time in range(31)])
    assert max(error(track, time, position(14 * time, origin, 90)) for time in np.arange(0, 30, 0.7)) < 0.05
    assert track.locate(30).metres == pytest.approx(420, abs=0.05)


def test_nothing_is_known_in_a_gap_or_beyond_the_ends():
    times = np.r_[10:20, 31:40]
    track = track_of(times, map(position, 10 * times))
    assert [time for time in (9.9, 10, 19, 19.1, 30.9, 31, 39, 39.1) if track.locate(time)] == [10, 19, 31, 39]
    assert track.seconds_covered(0, 35) == 13
    assert (np.diff([track.progress(time) for time in range(50)]) > 9).all()


@pytest.mark.parametrize("rate", [1, 10])
@pytest.mark.parametrize("wrong", [(0, 1), (20, 21), (20, 24), (39, 40)])
@pytest.mark.parametrize("metres", [45, 5000])
def test_jumps_are_dropped(rate, wrong, metres):
    times = np.arange(0, 40, 1 / rate)
    is_wrong = (times >= wrong[0]) & (times < wrong[1])
    places = [displace(position(14 * time), 0, metres * off) for time, off in zip(times, is_wrong, strict=True)]
    assert np.array_equal(fixes_at(times, places).inlier_mask(), ~is_wrong)


@pytest.mark.parametrize("jitter", [0, 2])
def test_empty_and_stale_fixes_before_the_lock_are_dropped_though_they_are_most(jitter):
    yesterday = [displace(position(-3000), *noise) for noise in jitter * gps_noise(60, 0)]
    track = track_of(range(85), [(0, 0)] * 5 + yesterday + [position(10 * time) for time in range(20)])
    assert [(route.times[0], route.times[-1]) for route in track.routes] == [(65, 84)]


def test_a_position_frozen_in_a_tunnel_is_a_gap():
    track = track_of(range(60), [position(15 * (20 if 20 < time < 40 else time)) for time in range(60)])
    assert track.locate(30) is None
    assert error(track, 20, position(300)) < 1 and error(track, 45, position(675)) < 1


def test_fixes_written_ten_times_each_are_no_jumps():
    times = np.arange(200) / 10
    assert error(track_of(times, map(position, 30 * (times // 1))), 9.5, position(285)) < 0.1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("drift", "jitter"), [(0, 0), (1.5, 0.7), (3, 0.3), (0, 3)])
def test_a_red_light_adds_no_distance(seed, drift, jitter):
    times = np.arange(161)
    alongs = distances(times, [(0, 12), (15, 12), (20, 0), (140, 0), (145, 12)])
    track = track_of(times, map(displace, map(position, alongs), *gps_noise(161, seed, drift, jitter).T))
    assert track.progress(133) - track.progress(27) < 1
    assert track.progress(160) - track.progress(0) == pytest.approx(alongs[-1], rel=0.08)


@pytest.mark.parametrize(("speed", "seconds", "missed"), [(1.1, 8, 0.1), (0.3, 300, 15)])
def test_a_stroll_and_a_crawl_are_progress(speed, seconds, missed):
    track = track_of(range(seconds + 1), [position(speed * time) for time in range(seconds + 1)])
    assert track.locate(seconds).metres == pytest.approx(speed * seconds, abs=missed)


def test_hard_driving_is_believed():
    times = np.arange(40)
    alongs = distances(times, [(0, 36), (10, 36), (15, 0), (16, 0), (22, 14)])
    places = [position(along) if along < 520 else position(along - 520, position(520), 240) for along in alongs]
    assert fixes_at(times, places).inlier_mask().all()


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_fixes_make_no_route(count):
    assert track_of(range(count), [position(0)] * count).locate(0) is None


@pytest.mark.parametrize("rate", [1, 5, 10])
@pytest.mark.parametrize("seed", range(5))
def test_jitter_at_a_stop_leaves_the_length_alone(rate, seed):
    times = np.arange(68 * rate + 1) / rate
    jitter = np.random.default_rng(seed).normal(0, 3, (2, len(times))) * ((times > 4) & (times < 64))
    (route,) = track_of(
        times, map(displace, map(position, np.interp(times, [0, 4, 64, 68], [0, 40, 40, 80])), *jitter)
    ).routes
    assert route.metres[-1] == pytest.approx(80, abs=5)


@pytest.mark.parametrize("corner", [285, 350, 430])
def test_sparse_fixes_are_bridged_on_the_straight_but_not_across_a_bend(corner):
    def place(along):
        return position(along) if along < corner else position(along - corner, position(corner), 150)

    times = np.cumsum([0, 12, 14, 11, 13, 12, 14])
    track = track_of(times, map(place, 10 * times), max_gap=20)
    placed = [time for time in range(76) if track.locate(time)]
    assert max(error(track, time, place(10 * time)) for time in placed) < 1
    assert len(placed) >= 76 - 14 and round(corner / 10) not in placed


def test_a_stop_between_two_sparse_fixes_is_not_bridged():
    track = track_of([0, 12, 24, 42, 54, 66], map(position, [0, 168, 336, 400, 568, 736]), max_gap=20)
    assert [bool(track.locate(time)) for time in (18, 33, 48)] == [True, False, True]
