import pytest

from rdd.classes import broader_class, canonical_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("d00", "D00"),
        (" D10 ", "D10"),
        ("pothole", "D40"),
        ("Potholes", "D40"),
        ("Longitudinal Crack", "D00"),
        ("transverse_crack", "D10"),
        ("D20-Alligator crack", "D20"),
        ("Crocodile", "D20"),
        ("Longitudinal Crack (D00)", "D00"),
        ("[D10] crack", "D10"),
        ("crack - alligator", "D20"),
        ("pot hole", "D40"),
        ("Longitudinal construction joint (D01)", "D01"),
        ("small pothole", "small pothole"),
        ("REPAIR", "Repair"),
        ("D0w0", "D0w0"),
        (" Kerb stone ", "Kerb stone"),
        ("crack", "crack"),
        ("0", "0"),
    ],
)
def test_spellings_find_their_class(name, expected):
    assert canonical_name(name) == expected


def test_aliases_ignore_case_and_come_first():
    aliases = {"Schlagloch": "pothole", "D01": "D00", "pothole": "hole"}
    assert [canonical_name(name, aliases) for name in ("schlagloch", "d01", "Pothole")] == ["D40", "D00", "hole"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Pothole (severe)", "D40"),
        ("smallPothole", "D40"),
        ("3_pothole", "D40"),
        ("纵向裂缝D00", "D00"),
        ("D10 low", "D10"),
        ("crack, transverse, wide", "D10"),
        ("no pothole", None),
        ("patched pothole", None),
        ("pothole repair", None),
        ("longitudinal rutting", None),
        ("longitudinal and transverse cracks", None),
        ("D00 pothole", None),
        ("road00", None),
        ("D400", None),
    ],
)
def test_a_name_that_holds_one_class_is_a_kind_of_it(name, expected):
    assert broader_class(name) == expected
