"""Gives each piece of road a treatment, and joins the pieces into sections that a contractor would take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import groupby, pairwise
from math import ceil, inf

from rdd.survey.amounts import EACH, METRE, cost_of
from rdd.survey.plan.pieces import PATCH_SQUARE_METRES, Piece
from rdd.survey.plan.rules import Rule, Rules, Treatment

# The cracked area, in square metres, that counts as one metre of crack to seal.
SQUARE_METRES_A_CRACK_METRE = 0.5
# Stretches are cut to a nominal length, and are a little off it.
TOLERANCE_METRES = 0.5
# Each treatment's level. 0 is none.
LEVELS = {treatment: level for level, treatment in enumerate(Treatment, 1)}
RESURFACED = LEVELS[Treatment.RESURFACING]


@dataclass(eq=False)
class Section:
    """`replaces` is the lighter treatment that would have cost more. `year` is None unless it is funded."""

    pieces: Sequence[Piece]
    rule: Rule
    replaces: Treatment | None = None
    year: int | None = None

    @property
    def length(self) -> float:
        return length_of(self.pieces)

    @cached_property
    def area(self) -> float:
        return sum(piece.area for piece in self.pieces)

    @cached_property
    def score(self) -> float:
        return sum(piece.score * piece.area for piece in self.pieces) / self.area

    @property
    def is_whole_surface(self) -> bool:
        return LEVELS[self.rule.treatment] >= RESURFACED

    @cached_property
    def quantity(self) -> float:
        if self.is_whole_surface:
            return round(self.length if self.rule.unit == METRE else self.area, 1)
        cracked = sum(piece.area * piece.cracked_percent / 100 for piece in self.pieces)
        if self.rule.treatment is Treatment.CRACK_SEALING:
            return round(cracked / SQUARE_METRES_A_CRACK_METRE if self.rule.unit == METRE else cracked, 1)
        if self.rule.unit == EACH:
            return sum(piece.potholes for piece in self.pieces) + ceil(round(cracked / PATCH_SQUARE_METRES, 1))
        return round(min(self.area, cracked + sum(piece.patches_m2 for piece in self.pieces)), 1)

    @cached_property
    def cost(self) -> Decimal | None:
        return None if self.rule.rate is None else cost_of(self.quantity, self.rule.rate)

    @cached_property
    def benefit(self) -> float:
        return self.rule.score_removed_percent / 100 * sum(each.score * each.area * each.weight for each in self.pieces)


def length_of(pieces: Sequence[Piece]) -> float:
    return round(pieces[-1].end - pieces[0].start, 1)


def form_sections(run: Sequence[Piece], rules: Rules) -> list[Section]:
    """The sections of one unbroken run of road that was seen."""
    by_level = {LEVELS[treatment]: rule for treatment, rule in rules.treatments.items()}
    needed = [max((level for level, rule in by_level.items() if _needs(piece, rule)), default=0) for piece in run]
    replaced: dict[Piece, Treatment] = {}
    while True:
        levels = _shaped(run, needed, by_level)
        treated = [(span, by_level[level]) for level, span in _runs(levels) if level]
        spans = [(part, Section(run[part], rule)) for span, rule in treated for part in _parts(run, span, rule)]
        if not (dear := [(span, section) for span, section in spans if _is_dearer(section, by_level.get(RESURFACED))]):
            break
        for span, section in dear:
            _set(needed, span, RESURFACED)
            replaced |= dict.fromkeys(section.pieces, section.rule.treatment)
    for _, section in spans:
        section.replaces = next(filter(None, map(replaced.get, section.pieces)), None)
    return [section for _, section in spans]


def _needs(piece: Piece, rule: Rule) -> bool:
    """Cracking and potholes add up, as they do in the score: half of each threshold is enough."""
    pairs = (piece.cracked_percent, rule.cracked_percent), (piece.potholes_per_100m, rule.potholes_per_100m)
    return round(sum(value / (least or 1e-9) for value, least in pairs if least is not None), 6) >= 1


def _is_dearer(section: Section, resurfacing: Rule | None) -> bool:
    if section.is_whole_surface or not resurfacing or section.cost is None:
        return False
    instead = Section(section.pieces, resurfacing).cost
    return instead is not None and instead < section.cost


def _shaped(run: Sequence[Piece], needed: Sequence[int], by_level: dict[int, Rule]) -> list[int]:
    """Each piece's level after gaps are bridged and short sections lengthened. Heavier treatments go first."""
    levels = list(needed)
    for level in sorted(by_level, reverse=True):
        rule = by_level[level]
        _bridge(run, levels, level, rule.longest_gap_m)
        for span in [span for found, span in _runs(levels) if found == level]:
            if level > RESURFACED and RESURFACED in by_level:
                # Reconstructing good road only to reach the least length would cost too much.
                if _is_short(run[span], rule):
                    _set(levels, span, RESURFACED)
            else:
                _lengthen(run, levels, span, rule)
        _bridge(run, levels, level, rule.longest_gap_m)
    return levels


def _bridge(run: Sequence[Piece], levels: list[int], level: int, longest: float) -> None:
    for before, after in pairwise([index for index, found in enumerate(levels) if found >= level]):
        if after > before + 1 and length_of(run[before + 1 : after]) <= longest + TOLERANCE_METRES * bool(longest):
            _set(levels, slice(before + 1, after), level)


def _lengthen(run: Sequence[Piece], levels: list[int], span: slice, rule: Rule) -> None:
    """Extends a short section towards its worse neighbour, until it is long enough or no road is left."""
    level, start, stop = LEVELS[rule.treatment], span.start, span.stop
    while True:
        while start and levels[start - 1] == level:
            start -= 1
        while stop < len(run) and levels[stop] == level:
            stop += 1
        beside = [index for index in (stop, start - 1) if 0 <= index < len(run) and levels[index] < level]
        if not (beside and _is_short(run[start:stop], rule)):
            return
        levels[max(beside, key=lambda index: run[index].score)] = level


def _parts(run: Sequence[Piece], span: slice, rule: Rule) -> list[slice]:
    """Cuts a long section into about equal parts, between pieces. The least length wins over the greatest."""
    length = length_of(run[span])
    count = ceil((length - TOLERANCE_METRES) / (rule.greatest_length_m or inf))
    cuts = [span.start]
    for index in range(span.start + 1, span.stop) if count > 1 else ():
        is_due = (run[index].start + run[index].end) / 2 - run[span.start].start > len(cuts) * length / count
        if is_due and not (_is_short(run[cuts[-1] : index], rule) or _is_short(run[index : span.stop], rule)):
            cuts.append(index)
    return [slice(*ends) for ends in pairwise([*cuts, span.stop])]


def _is_short(pieces: Sequence[Piece], rule: Rule) -> bool:
    return length_of(pieces) < rule.least_length_m - TOLERANCE_METRES


def _set(levels: list[int], span: slice, level: int) -> None:
    levels[span] = [level] * (span.stop - span.start)


def _runs(levels: Sequence[int]) -> Iterator[tuple[int, slice]]:
    stop = 0
    for level, group in groupby(levels):
        yield level, slice(stop, stop := stop + len(list(group)))
