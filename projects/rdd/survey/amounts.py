"""Money and units, as people write them."""

import re
from decimal import ROUND_HALF_UP, Decimal

from rdd.errors import UserError

EACH, METRE, SQUARE_METRE = "each", "m", "m2"
UNITS = {
    EACH: r"each|ea|pcs?|piece|item|no|nr",
    METRE: r"l?m|met(re|er)s?",
    SQUARE_METRE: r"m\^?2|sqm|squaremet(re|er)s?",
}
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3}|kr\.?|Kč|zł)"
WHOLE = r"\d{1,3}([,. '\u2019])\d{3}(?:\2\d{3})*|\d{1,15}"
AMOUNT = re.compile(rf"{CURRENCY}?\s*({WHOLE})(?:([.,])(\d+))?\s*{CURRENCY}?")
TOO_MUCH = 10**15
CENT = Decimal("0.01")


def parse_amount(text: str, what: str) -> Decimal:
    """Reads an amount, with a decimal point or comma, thousands separators and a currency. `what` starts an error."""
    if not (match := AMOUNT.fullmatch(text.strip())) or (match[2] and match[2] == match[3]):
        raise UserError(f"{what} {text[:40]!r}, which is not an amount: write it like 1200.50.")
    whole, separator, _, fraction = match.groups()
    if separator in (",", ".") and whole.count(separator) == 1 and not fraction:
        raise UserError(f"{what} {text!r}, which may be thousands or decimals: write it like 1200 or 1.20.")
    if (amount := Decimal(f"{re.sub(r'[^0-9]', '', whole)}.{fraction or 0}")) >= TOO_MUCH:
        raise UserError(f"{what} {text[:40]!r}, which is too large for a spreadsheet: check its digits.")
    return amount


def amount_text(number: float | Decimal) -> str:
    """A number as text. Three decimals get a fourth, so that `parse_amount` cannot read them as thousands."""
    text = f"{Decimal(f'{number:.15g}').normalize():f}"
    return text + "0" * (text[-4:-3] == ".")


def parse_unit(text: str, where: str, allowed: tuple[str, ...] = tuple(UNITS)) -> str:
    plain = re.sub(r"^per|[\s./]", "", text.lower())
    if not (unit := next((unit for unit in allowed if re.fullmatch(UNITS[unit], plain)), None)):
        raise UserError(f"{where} has the unit {text[:40]!r}: write {', '.join(allowed)}.")
    return unit


def cost_of(quantity: float, rate: Decimal) -> Decimal:
    """Quantity times rate, to the cent. Halves round up, as in a spreadsheet."""
    return (rate * Decimal(str(quantity))).quantize(CENT, ROUND_HALF_UP)
