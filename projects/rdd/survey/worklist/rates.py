"""The user's unit rates."""

from decimal import Decimal
from pathlib import Path

from rdd.classes import class_key
from rdd.errors import UserError
from rdd.survey.amounts import parse_amount, parse_unit
from rdd.survey.sheets import read_sheet

# A rate for each class and unit.
Rates = dict[tuple[str, str], Decimal]


def read_rates(path: Path) -> Rates:
    rates: Rates = {}
    for where, (name, text, amount) in read_sheet(path, ("class", "unit", "rate")):
        unit, rate = parse_unit(text, where), parse_amount(amount, f"{where} has the rate")
        if rates.setdefault((class_key(name), unit), rate) != rate:
            raise UserError(f"{where} gives {name} a second rate for {unit}: keep one of the rows.")
    if not rates:
        raise UserError(f"{path} holds no rates: add a row such as D40,each,120.")
    return rates
