import pytest

from rdd.classes import canonical_name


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
