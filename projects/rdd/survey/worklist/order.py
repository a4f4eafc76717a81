"""The orders of a crew's list. The command line needs them before it loads the rest."""

from enum import StrEnum


class Order(StrEnum):
    WORST = "worst"
    ROUTE = "route"
