"""The way through the network that explains a row of GPS points best.

It is a hidden Markov model after Newson and Krumm, "Hidden Markov map matching through noise and sparseness" (2009).
A state is a place on an edge with a direction of travel, or else "off the network". Unlike theirs, it lets a car turn
round anywhere, and never explains a step by a way that is much longer than the step.
Costs are negative log-likelihoods for points STEP_METRES apart.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rdd.survey.network.graph import Nearby, RoadGraph, ShortestWays, Span

STEP_METRES = 10
SEARCH_METRES = 25
# The nearest places that are tried for each point.
CANDIDATES = 8
GPS_ERROR_METRES = 7
# It costs 1 if a step is this much longer or shorter on the road than by GPS, or if the GPS error changes by this much.
LENGTH_ERROR_METRES = 7
DRIFT_METRES = 10
# No step is explained by more road than this.
LONGEST_WAY_METRES = 4 * STEP_METRES
TURN_COST = 3.5
# Cars reverse, and one-way rules change.
WRONG_WAY_COST = 1
OFF_NETWORK_COST = 2.8
LEAVING_COST = 5
# The steps whose costs are worked out together.
BATCH = 128
OFF_NETWORK = 2 * CANDIDATES


class Move(IntEnum):
    """How a car gets from one state to the next. It jumps where the network has a gap."""

    ALONG_EDGE, TURN, THROUGH_NODES, JUMP = range(4)


@dataclass(frozen=True)
class States:
    """A row for each point. Its places come twice: travelling forward (`sign` 1) and backward (-1)."""

    edge: np.ndarray
    along: np.ndarray
    offset: np.ndarray
    sign: np.ndarray
    cost: np.ndarray
    entry_node: np.ndarray
    exit_node: np.ndarray
    entry_along: np.ndarray
    exit_along: np.ndarray

    def __getitem__(self, index: object) -> "States":
        return States(*(column[index] for column in vars(self).values()))


def best_way(graph: RoadGraph, points: np.ndarray, step: float) -> list[list[Span]]:
    """For each step between two points, the road that was driven: none where the car was off the network."""
    near = graph.nearby(points, SEARCH_METRES)
    if not len(near.point):
        return [[] for _ in points[1:]]
    states = _states(graph, near, len(points))
    emitted = np.column_stack([states.cost, np.full(len(points), OFF_NETWORK_COST)])
    total, came_from = emitted[0], np.empty((len(points) - 1, OFF_NETWORK + 1), np.int8)
    batches = []
    for first in range(0, len(points) - 1, BATCH):
        batch = states[first : first + BATCH + 1]
        around = near.edge[slice(*np.searchsorted(near.point, [first, first + BATCH + 1]))]
        ways = ShortestWays(graph, _with_neighbours(graph, np.r_[around, batch.edge.ravel()]), LONGEST_WAY_METRES)
        costs, moves = _transitions(batch[:-1, :, None], batch[1:, None, :], ways, step)
        batches.append((ways, moves))
        for index, cost in enumerate(costs, first):
            reached = total[:, None] + cost
            came_from[index], total = reached.argmin(axis=0), reached.min(axis=0) + emitted[index + 1]

    driven: list[list[Span]] = [[] for _ in came_from]
    after = int(total.argmin())
    for index in reversed(range(len(came_from))):
        before, (ways, moves) = int(came_from[index, after]), batches[index // BATCH]
        if OFF_NETWORK not in (before, after):
            move = Move(moves[index % BATCH, before, after])
            driven[index] = _spans(graph, ways, states[index, before], states[index + 1, after], move, step)
        after = before
    return driven


def _states(graph: RoadGraph, near: Nearby, count: int) -> States:
    rank = np.arange(len(near.point)) - np.searchsorted(near.point, near.point)
    chosen, places = np.flatnonzero(rank < CANDIDATES), np.full((count, CANDIDATES), -1)
    places[near.point[chosen], rank[chosen]] = chosen
    places = np.tile(places, 2)
    edge, offset = near.edge[places], near.offset[places]
    backward = np.broadcast_to(np.repeat([0, 1], CANDIDATES), places.shape)
    allowed = np.array([(road.forward, road.backward) for road in graph.roads])[graph.road[edge], backward]
    cost = np.log1p((offset**2).sum(axis=2) / GPS_ERROR_METRES**2) + WRONG_WAY_COST * ~allowed
    ends = (table[edge, end] for table in (graph.nodes, graph.bounds) for end in (backward, 1 - backward))
    return States(edge, near.along[places], offset, 1 - 2 * backward, np.where(places < 0, np.inf, cost), *ends)


def _with_neighbours(graph: RoadGraph, edges: np.ndarray) -> np.ndarray:
    """Adds the neighbouring edges, since a short edge may lie between two points and be nearest to neither."""
    return np.flatnonzero(np.isin(graph.nodes, graph.nodes[edges]).any(axis=1))


def _transitions(before: States, after: States, ways: ShortestWays, step: float) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the cost from every state to every next one, and the move that has that cost."""
    same_edge, same_way = before.edge == after.edge, before.sign == after.sign
    ahead = (after.along - before.along) * before.sign
    round_by_nodes = ways.metres(before.exit_node, after.entry_node)
    round_by_nodes += abs(before.exit_along - before.along) + abs(after.along - after.entry_along)
    drift = np.linalg.norm(after.offset - before.offset, axis=-1) / DRIFT_METRES

    def cost(possible: np.ndarray, metres: np.ndarray) -> np.ndarray:
        fits = possible & (abs(metres) <= LONGEST_WAY_METRES)
        return np.where(fits, abs(metres - step) / LENGTH_ERROR_METRES + drift, np.inf)

    by_move = np.stack(
        [
            cost(same_edge & same_way, ahead),
            cost(same_edge & ~same_way, abs(ahead).clip(min=step)) + TURN_COST,
            cost(~same_edge | same_way, round_by_nodes),
            2 * LEAVING_COST + drift,
        ]
    )
    costs = np.pad(by_move.min(axis=0), ((0, 0), (0, 1), (0, 1)), constant_values=LEAVING_COST)
    costs[:, OFF_NETWORK, OFF_NETWORK] = 0
    return costs, by_move.argmin(axis=0).astype(np.int8)


def _spans(graph: RoadGraph, ways: ShortestWays, before: States, after: States, move: Move, step: float) -> list[Span]:
    first, last = graph.road[[before.edge, after.edge]].tolist()
    start, end, sign = float(before.along), float(after.along), int(before.sign)
    if move is Move.ALONG_EDGE:
        # A small step backward is the GPS's error.
        return [(first, start, end if (end - start) * sign > 0 else start)]
    if move is Move.THROUGH_NODES:
        between = ways.spans(int(before.exit_node), int(after.entry_node))
        return [(first, start, float(before.exit_along)), *between, (last, float(after.entry_along), end)]
    if move is Move.TURN:
        turn = (start + end + sign * max(step, abs(end - start))) / 2
        left = joined = float(np.clip(turn, *graph.bounds[before.edge]))
    else:
        left = float(np.clip(start + sign * step / 2, *graph.bounds[before.edge]))
        joined = float(np.clip(end - after.sign * step / 2, *graph.bounds[after.edge]))
    return [(first, start, left), (last, joined, end)]
