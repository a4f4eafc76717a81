"""A person's rating of a stretch, as a correction."""

from contextlib import suppress
from pathlib import Path

from rdd.errors import UserError, did_you_mean
from rdd.survey.analysis.hand_ratings import read_line, write_line
from rdd.survey.analysis.rating import BANDS, Condition
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.records import Correction, Field, fingerprint
from rdd.survey.review.corrections import read_time
from rdd.survey.sheets import MissingColumns, read_sheet

# What a file may say, and the value of the correction.
WORDS = {condition.value: condition.value for condition, _ in BANDS} | {"none": ""}


def rating_correction(stretch: Stretch, condition: Condition | None, time: float) -> Correction:
    """The correction that rates a stretch. A `condition` of None removes an earlier rating."""
    value, line = condition.value if condition else "", write_line(stretch.line)
    return Correction(time, value, fingerprint([time, line, value]), Field.RATING, line)


def read_ratings(path: Path, now: float) -> dict[str, Correction] | None:
    """A file's ratings by their place in it, or None if it has no such columns.

    A rating without a time is identified by its file's content, so applying that twice changes nothing.
    """
    with suppress(MissingColumns):
        rows = [(where, *cells) for where, cells in read_sheet(path, ("line", "rating"), ("corrected at",)) if cells[1]]
        file_id, ratings = fingerprint(sorted((line, word.lower()) for _, line, word, _ in rows)), {}
        for where, line, word, when in rows:
            if (value := WORDS.get(word.lower())) is None:
                hint = did_you_mean(word.lower(), WORDS)
                raise UserError(f"{where} has the rating {word[:40]!r}: write {', '.join(WORDS)} or nothing.{hint}")
            try:
                read_line(line)
            except ValueError as error:
                raise UserError(f"{where} has the line {line[:40]!r}: leave that column as it was written.") from error
            time = read_time(when, where)
            ratings[where] = Correction(
                time or now, value, fingerprint([time or file_id, line, value]), Field.RATING, line
            )
        return ratings
    return None
