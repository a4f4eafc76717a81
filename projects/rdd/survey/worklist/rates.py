"""The user's unit rates."""

import re
from decimal import Decimal
from pathlib import Path

from rdd.classes import class_key
from rdd.errors import UserError
from rdd.survey.sheets import read_sheet

EACH, METRE, SQUARE_METRE = "each", "m", "m2"
UNITS = {
    EACH: r"each|ea|pcs?|piece|item|no|nr",
    METRE: r"l?m|met(re|er)s?",
    SQUARE_METRE: r"m\^?2|sqm|squaremet(re|er)s?",
}
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3}|kr\.?|Kč|zł)"
WHOLE = r"\d{1,3}([,. '\u2019])\d{3}(?:\2\d{3})*|\d{1,15}"
AMOUNT = re.compile(rf"{CURRENCY}?\s*({WHOLE})(?:([.,])(\d+))?\s*{CURRENCY}?")
# A rate for each class and unit.
Rates = dict[tuple[str, str], Decimal]


def read_rates(path: Path) -> Rates:
    rates: Rates = {}
    for where, (name, text, amount) in read_sheet(path, ("class", "unit", "rate")):
        plain = re.sub(r"^per|[\s./]", "", text.lower())
        if not (unit := next((unit for unit, spellings in UNITS.items() if re.fullmatch(spellings, plain)), None)):
            raise UserError(f"{where} has the unit {text[:40]!r}: write {', '.join(UNITS)}.")
        rate = parse_amount(amount, f"{where} has the rate")
        if rates.setdefault((class_key(name), unit), rate) != rate:
            raise UserError(f"{where} gives {name} a second rate for {unit}: keep one of the rows.")
    if not rates:
        raise UserError(f"{path} holds no rates: add a row such as D40,each,120.")
    return rates


def parse_amount(text: str, what: str) -> Decimal:
    """With either decimal sign, groups of thousands and a currency."""
    if not (match := AMOUNT.fullmatch(text.strip())) or (match[2] and match[2] == match[3]):
        raise UserError(f"{what} {text[:40]!r}, which is no amount: write it like 1200.50.")
    whole, separator, _, fraction = match.groups()
    if separator in (",", ".") and whole.count(separator) == 1 and not fraction:
        raise UserError(f"{what} {text!r}, which may be thousands or decimals: write it like 1200 or 1.20.")
    return Decimal(f"{re.sub(r'[^0-9]', '', whole)}.{fraction or 0}")
