"""The programme: all sections that need work, and the year in which the budget pays for each."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from rdd.errors import UserError
from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.rating import Condition, Summary, condition_of, summarise
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.plan.budget import choose
from rdd.survey.plan.pieces import Piece, lay_out
from rdd.survey.plan.rules import Rule, Rules, Treatment
from rdd.survey.plan.sections import LEVELS, Section, form_sections


@dataclass(frozen=True, eq=False)
class Programme:
    """`sections` are in order of year, and then worst first. `budget` is for one year.

    `shortfall` is the greatest share by which another choice for a year could bring more benefit.
    """

    analysis: Analysis
    rules: Rules
    sections: list[Section]
    not_seen: list[list[Piece]]
    budget: Decimal | None
    years: int
    shortfall: float

    @property
    def beyond_budget(self) -> list[Section]:
        """The sections that cost more than a whole year's budget."""
        return [each for each in self.sections if self.budget is not None and (each.cost or 0) > self.budget]

    @cached_property
    def conditions(self) -> list[Summary]:
        """The network's condition today, after each year, and after the whole backlog. No decay is assumed."""
        metres: dict[tuple[float | None, Condition], float] = defaultdict(float)
        for stretch in self.analysis.stretches:
            metres[stretch.score, stretch.condition] += stretch.end - stretch.start
        found = [self.analysis.summary]
        for year in (*range(1, self.years + 1), None):
            for section in (section for section in self.sections if section.year == year):
                for stretch in (stretch for piece in section.pieces for stretch in piece.stretches):
                    metres[stretch.score, stretch.condition] -= stretch.end - stretch.start
                    metres[_after(stretch, section.rule)] += stretch.end - stretch.start
            found.append(summarise((length, *rating) for rating, length in metres.items() if length > 1e-3))
        return found


def make_programme(analysis: Analysis, rules: Rules, budget: Decimal | None = None, years: int = 1) -> Programme:
    """Each year in turn buys the most benefit that it can. Without a budget nothing is funded."""
    seen, not_seen = lay_out(analysis.stretches, rules)
    sections = [section for run in seen for section in form_sections(run, rules)]
    shortfall, years = 0.0, 0 if budget is None else years
    if budget is not None and (unpriced := sorted({each.rule.treatment for each in sections if each.cost is None})):
        raise UserError(f"A budget needs a cost for every section: give the rules a rate for {' and '.join(unpriced)}.")
    for year in range(1, years + 1):
        waiting = [section for section in sections if not section.year]
        cents = [int(100 * (section.cost or 0)) for section in waiting]
        choice = choose(cents, [section.benefit for section in waiting], int(100 * (budget or 0)))
        for index in choice.chosen:
            waiting[index].year = year
        shortfall = max(shortfall, choice.bound / choice.benefit - 1 if choice.chosen else 0)
    sections.sort(key=lambda each: (each.year or years + 1, -LEVELS[each.rule.treatment], -round(each.score, 1)))
    return Programme(analysis, rules, sections, not_seen, budget, years, shortfall)


def _after(stretch: Stretch, rule: Rule) -> tuple[float, Condition]:
    score = (stretch.score or 0) * (1 - rule.score_removed_percent / 100)
    return score, condition_of(score, bool(stretch.potholes) and rule.treatment is Treatment.CRACK_SEALING)
