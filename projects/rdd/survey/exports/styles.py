"""The layers' default styles for QGIS, in the report's colours."""

from collections.abc import Sequence

from lxml import etree
from lxml.builder import E

from rdd.io.drawing import class_colour
from rdd.survey.analysis.rating import Condition
from rdd.survey.exports.features import describe

# Clean is blue, not green, for those who cannot tell green from red.
COLOURS = dict(zip(Condition, ("#3b8fc2", "#f2c744", "#ee7d23", "#b0202a", "#6d7880"), strict=True))
NOT_DRIVEN = "#b4bcc3"


def defect_style(classes: Sequence[str]) -> str:
    colours = ["#{:02x}{:02x}{:02x}".format(*class_colour(index)) for index in range(len(classes))]
    marks = [_symbol("marker", "SimpleMarker", color=each, outline_color="#1d2730", size="2.4") for each in colours]
    return _categories("class", classes, [describe(name) for name in classes], marks)


def stretch_style() -> str:
    """Stretches are drawn to the right of their line, so that both directions of a road show."""
    lines = [_line(colour, width="1", offset="0.6") for colour in COLOURS.values()]
    return _categories("condition", list(COLOURS), list(COLOURS), lines)


def street_style() -> str:
    names, lines = [*COLOURS, "not driven"], [_line(colour, width="0.9") for colour in COLOURS.values()]
    return _categories("coalesce(condition, 'not driven')", names, names, [*lines, _line(NOT_DRIVEN, width="0.4")])


def _line(colour: str, width: str, offset: str = "0") -> etree._Element:
    return _symbol("line", "SimpleLine", line_color=colour, line_width=width, offset=offset, capstyle="flat")


def _symbol(kind: str, layer: str, **options: str) -> etree._Element:
    listed = (E.Option(type="QString", name=name, value=value) for name, value in options.items())
    return E.symbol(E.layer(E.Option(*listed, type="Map"), {"class": layer}, enabled="1"), type=kind, alpha="1")


def _categories(by: str, values: Sequence[str], labels: Sequence[str], symbols: Sequence[etree._Element]) -> str:
    categories = []
    for index, (value, label, symbol) in enumerate(zip(values, labels, symbols, strict=True)):
        symbol.set("name", str(index))
        value, label = ("".join(filter(str.isprintable, text)) for text in (value, label))
        categories.append(E.category(value=value, label=label, symbol=str(index), render="true"))
    renderer = E("renderer-v2", E.categories(*categories), E.symbols(*symbols), type="categorizedSymbol", attr=by)
    return etree.tostring(E.qgis(renderer, version="3.22.0", styleCategories="Symbology"), encoding="unicode")
