"""Streets whose stretches have given ratings."""

from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import numpy as np

from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.points import Measure
from rdd.survey.analysis.stretches import Stretch, View
from rdd.survey.network.streets import form_streets
from rdd.survey.plan.programme import make_programme
from rdd.survey.plan.rules import EXAMPLE, Treatment
from rdd.survey.plan.tables import section_rows
from rdd.survey.records import Survey, Visibility
from survey.outings import road

POTHOLE = SimpleNamespace(name="D40", is_open=True, share=1, measure=Measure(5))
# In a list of ratings: it was dark, and nobody drove there.
DARK, UNDRIVEN = "dark", None


def rules(rates=(2, 40, 25, 90), **changes):
    """`changes` has, for a treatment's name, the fields that differ from the example's."""
    treatments = {
        kind: replace(EXAMPLE.treatments[kind], rate=rate and Decimal(str(rate)), **changes.get(kind.name.lower(), {}))
        for kind, rate in zip(Treatment, rates, strict=True)
    }
    return replace(EXAMPLE, treatments=treatments)


def street(forward, backward=(), name="High Street", north=0, **options):
    """Stretches of 50 m, listed from the street's start. A rating is the cracked percentage, or that and potholes."""
    length = 50 * max(len(forward), len(backward))
    (line,) = form_streets([road(name, (0, north), (length, north), **options)])
    stretches = []
    for letter, ratings in (("F", forward), ("B", backward)):
        way = Layout(Survey()).directed(line, letter == "F")
        for index, rating in enumerate(ratings):
            if rating is not UNDRIVEN:
                span = tuple(sorted(way.as_drawn(min(50 * end, way.length)) for end in (index, index + 1)))
                cracked, potholes = rating if isinstance(rating, tuple) else (rating, 0)
                view = View(Visibility.DARK) if rating == DARK else View(None, cracked)
                stretch = Stretch(f"{name}/{index}{letter}", None, way, *span, [span], True, 25, view)
                stretch.defects = [POTHOLE] * potholes
                stretch.rate()
                stretches.append(stretch)
    return stretches


def random_town(seed, streets=4, longest=14):
    random = np.random.default_rng(seed)

    def rating():
        kind = random.choice(6, p=[0.3, 0.25, 0.2, 0.15, 0.05, 0.05])
        cracked = [random.uniform(0, 4), random.uniform(0, 25), random.uniform(15, 95), random.uniform(0, 15)]
        return (cracked[kind], int(random.integers(8)) * int(kind == 3)) if kind < 4 else (DARK, UNDRIVEN)[kind - 4]

    stretches = []
    for index in range(streets):
        count, kind = random.integers(1, longest), random.choice(["primary", "residential", "lane"])
        both = [[rating() for _ in range(count)] for _ in range(random.integers(1, 3))]
        stretches += street(*both, name=f"Street {index}", north=300 * index, road_class=str(kind))
    return stretches


def programme(stretches, given=EXAMPLE, budget=None, years=1):
    analysis = SimpleNamespace(stretches=stretches, streets=[], warnings=[])
    analysis.summary = Analysis.summary.fget(analysis)
    return make_programme(analysis, given, None if budget is None else Decimal(budget), years)


def planned(*arguments, **options):
    return section_rows(programme(*arguments, **options))
