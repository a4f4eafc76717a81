"""A town's year, played at random against a plain model of what people did."""

import csv
import shutil
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from rdd.survey import publish
from rdd.survey.folder import read_survey
from rdd.survey.review import applying
from rdd.survey.run import Additions, update_survey
from rdd.survey.store import geopackage, tables
from rdd.survey.times import format_time
from survey import outings

# Each day sees some of these potholes, 12 m or more apart. An observation's `source` says which.
PLACES = (40, 52, 130, 220, 300)
DAYS = ((0, 1, 2), (0, 1, 3), (2, 3, 4), (1, 0, 4, 2))
CHOICES = {"status": ("open", "confirmed", "rejected", "repaired"), "class": ("D20", "D40")}
FOLDERS = ("north", "south", "town")
NUMBERS_ASIDE = ("id", "survey")
kills = st.one_of(st.none(), st.integers(0, 45))


class Killed(BaseException):
    pass


@contextmanager
def killed_at(number):
    """At a statement's batch of rows, or as a picture, an export or a new store takes its place."""
    writes = count()

    def or_die(write):
        def wrapped(*arguments, **options):
            if next(writes) == number:
                raise Killed
            return write(*arguments, **options)

        return wrapped

    with (
        patch.object(Path, "replace", or_die(Path.replace)),
        patch.object(geopackage, "insert", or_die(geopackage.insert)),
        patch.object(tables, "add_corrections", or_die(tables.add_corrections)),
        patch.object(publish, "write_settings", or_die(publish.write_settings)),
        suppress(Killed),
    ):
        yield


class Year(RuleBasedStateMachine):
    days = None

    def __init__(self):
        super().__init__()
        self.root, self.clock = Path(tempfile.mkdtemp(dir=self.days)), count(2e9)
        # For each folder: its days, its numbers' places, and each file that it has taken with that file's time.
        self.held, self.numbers, self.taken, self.files = {}, {}, {}, []
        for day in range(len(DAYS)):
            shutil.copytree(self.days / f"day{day}", self.root / f"day{day}")
            self.held[f"day{day}"], self.taken[f"day{day}"] = {day}, {}

    def shown(self, name):
        return {defect.number: defect for defect in publish.open_analysis(self.root / name).defects}

    def until_done(self, kill, command):
        """A killed command is repeated, and in between the survey still opens."""
        if kill is not None:
            with killed_at(kill):
                command()
            self.no_number_ever_moves()
        command()

    @rule(out=st.sampled_from(FOLDERS), data=st.data(), kill=kills)
    def merge(self, out, data, kill):
        inputs = data.draw(st.lists(st.sampled_from(sorted(self.held)), min_size=1, max_size=2))
        if out not in self.held:
            self.numbers[out] = dict(self.numbers.get(inputs[0], {}))
        self.until_done(
            kill, lambda: update_survey(self.root / out, Additions(surveys=[self.root / n for n in inputs]))
        )
        for name in inputs:
            self.held[out] = self.held.get(out, set()) | self.held[name]
            for file, time in self.taken[name].items():
                self.take(out, file, time)
        self.taken.setdefault(out, {})

    def take(self, name, file, time):
        taken = self.taken.setdefault(name, {})
        taken[file] = min(time, taken.get(file, time))

    @rule(data=st.data(), field=st.sampled_from(sorted(CHOICES)), is_timed=st.booleans(), at_once=st.booleans())
    def review(self, data, field, is_timed, at_once):
        name = data.draw(st.sampled_from(sorted(self.held)))
        shown, edition = self.shown(name), read_survey(self.root / name).edition
        number, value = data.draw(st.sampled_from(sorted(shown))), data.draw(st.sampled_from(CHOICES[field]))
        time = next(self.clock) if is_timed else None
        row = {"survey": edition, "id": number, "status": "", "class": "", "corrected_at": time and format_time(time)}
        # Two files without times that say the same are one file.
        path = self.root / f"{edition}-{number}-{value}-{time}.csv"
        outings.write_rows(path, [row | {field: value}])
        seen = frozenset(spot.observation.id for spot in shown[number].observations)
        self.files.append((path, edition, time, seen, field, value))
        if at_once:
            self.apply_file(self.files[-1], name, None)

    @precondition(lambda self: self.files)
    @rule(data=st.data(), kill=kills)
    def apply(self, data, kill):
        file = data.draw(st.sampled_from(self.files))
        knowing = [name for name in sorted(self.held) if file[1] in read_survey(self.root / name).editions]
        self.apply_file(file, data.draw(st.sampled_from(knowing)), kill)

    def apply_file(self, file, name, kill):
        now = next(self.clock)
        with patch.object(applying, "time", type("Clock", (), {"time": lambda: now})):
            self.until_done(kill, lambda: applying.review_survey(self.root / name, file[0]))
        self.take(name, file, file[2] or now)

    @invariant()
    def no_number_ever_moves(self):
        for name in self.held:
            places = {
                n: {spot.observation.source for spot in each.observations} for n, each in self.shown(name).items()
            }
            assert self.numbers.setdefault(name, {}).items() <= places.items()
            self.numbers[name] = places

    @invariant()
    def each_pothole_is_one_defect_with_the_latest_word_on_it(self):
        for name, days in self.held.items():
            shown, words = self.shown(name), {}
            assert len(shown) == len({place for day in days for place in DAYS[day]})
            for (*_, seen, field, value), time in sorted(self.taken[name].items(), key=lambda pair: pair[1]):
                words |= {(each, field): (time, value) for each in seen}
            for defect in shown.values():
                passes = [spot.observation for spot in defect.observations]
                said = [(words.get((each.id, "status"), (0, None))[1], each) for each in passes]
                accepted = [pair for pair in said if pair[0] != "rejected"] or said
                statuses = [status for status, _ in accepted if status] or ["open"]
                is_back = statuses[-1] == "repaired" and not accepted[-1][0]
                assert defect.status == ("open" if is_back else statuses[-1])
                assert defect.name == max(words.get((each.id, "class"), (0, "D40")) for _, each in accepted)[1]
                assert all((self.root / name / each.picture).is_file() for each in passes)
            exported = [int(row["id"]) for row in outings.rows(self.root / name / "defects.csv")]
            assert exported == [number for number, defect in shown.items() if defect.is_open]
            assert not list((self.root / name).glob("*edited*"))

    def teardown(self):
        """Numbers aside, all folders merged give one result in either order."""
        folders, results = [self.root / name for name in self.held], []
        for name, order in (("forward", folders), ("backward", folders[::-1])):
            update_survey(self.root / name, Additions(surveys=order))
            with (self.root / name / "defects.csv").open(encoding="utf-8-sig") as file:
                defects = sorted([v for k, v in row.items() if k not in NUMBERS_ASIDE] for row in csv.DictReader(file))
            results.append((defects, (self.root / name / "stretches.csv").read_bytes()))
        assert results[0] == results[1]
        shutil.rmtree(self.root)


@pytest.mark.slow
def test_no_number_moves_and_no_correction_is_lost_or_misplaced(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda file: None)
    monkeypatch.setattr(publish, "fill_page", lambda results: "")
    for day, seen in enumerate(DAYS):
        defects = sorted((PLACES[index], "D40", 0.5 + day / 10) for index in seen)
        outings.store(tmp_path / f"day{day}", outings.drive(outings.through((0, 0), (340, 0)), defects, day, noise=1))
    monkeypatch.setattr(Year, "days", tmp_path)
    quick = settings(
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        max_examples=12,
        stateful_step_count=20,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Year, settings=quick)
