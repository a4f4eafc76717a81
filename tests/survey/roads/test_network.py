import json

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Transformer

from rdd.errors import UserError
from rdd.survey.report.results import compile_results
from rdd.survey.roads.findings import Find, Findings
from rdd.survey.roads.network.reading import read_roads
from survey import outings
from survey.outings import place, road, through
from survey.painted import properties

# Side Street ends a metre short of High Street. The Yard runs 10 m beside that, and joins nothing.
TOWN = [
    road("High Street", (0, 0), (600, 0), key="7"),
    road("Side Street", (300, 400), (300, 1), key="8"),
    road("Yard", (100, 10), (200, 10), key="9"),
]


def results(way, defects=(), roads=TOWN, seed=1):
    drive = outings.drive(way, [(metres, "D40", 0.9) for metres in defects], seed, noise=0, ahead=(0, 0))
    return compile_results(Findings([drive], roads=roads))


def test_defects_get_the_street_that_was_driven_and_not_the_nearest(capfd):
    found = results(through((0, 7), (300, 7), (300, 400)), [150, 393])
    first, second = properties(found.defects)
    assert (first["street"], first["road_id"], second["street"]) == ("High Street", "7", "Side Street")
    assert not capfd.readouterr().out
    assert (first["chainage_m"], second["chainage_m"]) == pytest.approx((150, 300), abs=2)
    streets = {row["street"]: row for row in found.streets}
    assert streets["High Street"]["driven_m"] == pytest.approx(300, abs=3)
    assert streets["High Street"]["score"] == pytest.approx(500 / 300, abs=0.1)
    assert [(row["street"], row["rank"]) for row in found.streets] == [
        ("High Street", 1),
        ("Side Street", 2),
        ("Yard", None),
    ]


def test_stretches_have_the_same_ids_wherever_a_drive_starts_and_each_side_its_own():
    def stretch(start, end, metres):
        found = results(through((start, 0), (end, 0)), [metres])
        (own,) = (
            each for each in properties(found.stretches) if each["id"] == found.defects[0]["properties"]["stretch"]
        )
        return own["id"], own["from_m"], own["to_m"], own["score"]

    assert stretch(0, 590, 425) == stretch(333, 555, 92) == ("7/9F", 400, 450, 10)
    assert stretch(590, 0, 165) == ("7/9B", 400, 450, 10)


def test_a_stretch_that_was_only_entered_is_not_clean():
    conditions = [each["condition"] for each in properties(results(through((340, 0), (460, 0))).stretches)]
    assert conditions == ["not seen", "clean", "clean", "not seen"]


@pytest.mark.parametrize("corners", [[(500, -300), (500, 300)], [(5000, 0), (5000, 600)]], ids=["crossing", "far away"])
def test_a_drive_off_the_network_keeps_its_own_stretches(corners):
    found = results(through(*corners), [300])
    assert {each["street"] for each in properties(found.stretches + found.defects)} == {None}
    assert len(found.stretches) == 12 and "off the network" in found.warnings[0]


def test_a_drive_that_leaves_the_network_is_covered_once():
    found = results(through((0, 0), (500, 0), (500, -300)), [100, 700])
    assert [each["street"] for each in properties(found.defects)] == ["High Street", None]
    assert sum(filter(None, found.scored_lengths)) == pytest.approx(800, abs=35)


def test_a_lone_photo_gets_the_street_that_it_lies_on():
    drive = outings.drive(through((0, 0), (90, 0)), [], 1)
    drive.finds = [Find(n, "D40", 0.9, 1, camera=place(303, north)) for n, north in ((1, 250), (2, 900))]
    near, far = properties(compile_results(Findings([drive], roads=TOWN)).defects)
    assert (near["street"], round(near["chainage_m"]), far["street"]) == ("Side Street", 150, None)


def test_noisy_drives_on_the_real_network(field):
    roads = read_roads(field / "roads/andorra.osm.pbf")
    exits, right = outings.exits_of(roads), []
    for seed in range(3):
        way = outings.wander(exits, 3000, seed)
        found = compile_results(Findings([outings.drive(way, outings.scatter(way, 30, seed), seed)], roads=roads))
        right += [each["street"] == way.street(float(each["source"])) for each in properties(found.defects)]
    assert np.mean(right) > 0.95


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", 32633), ("a.shp", 5514), ("a.geojson", 4326), ("b.geojson", 3035)]
)
def test_centre_lines_are_read_in_any_crs(tmp_path, name, crs):
    project = Transformer.from_crs(4326, crs, always_xy=True).transform
    lines = [shapely.LineString(np.column_stack(project(*each.positions.T))).wkb for each in TOWN]
    fields = [np.array(["Na Příkopě", None, "=A1"], object), np.array([5, 5, 6])]
    pyogrio.raw.write(
        tmp_path / name,
        np.array(lines, object),
        fields,
        ["ST_NAME", "SEG_ID"],
        geometry_type="LineString",
        crs=f"EPSG:{crs}",
    )
    roads = read_roads(tmp_path / name)
    assert [(each.key, each.id, each.street) for each in roads] == [
        ("5", "5", "Na Příkopě"),
        ("5~2", "5", "Road 5"),
        ("6", "6", "=A1"),
    ]
    assert roads[1].positions == pytest.approx(TOWN[1].positions, abs=1e-6)
    assert read_roads(tmp_path / name, "seg_id")[2].street == "6"
    with pytest.raises(UserError, match="choose from ST_NAME, SEG_ID"):
        read_roads(tmp_path / name, id_column="number")


def test_openstreetmap_gives_roads_but_no_pavements(tmp_path):
    nodes = "".join(f'<node id="{n}" lat="50.{n}" lon="14.0"/>' for n in (1, 2))
    ways = [
        {"highway": "primary", "ref": "D1", "oneway": "-1"},
        {"highway": "footway"},
        {"highway": "service", "name": "Ö"},
    ]
    text = "".join(
        f'<way id="{n}"><nd ref="1"/><nd ref="2"/>'
        + "".join(f'<tag k="{k}" v="{v}"/>' for k, v in tags.items())
        + "</way>"
        for n, tags in enumerate(ways, 11)
    )
    (tmp_path / "a.osm").write_text(f'<?xml version="1.0"?><osm version="0.6">{nodes}{text}</osm>', encoding="utf-8")
    assert [(r.id, r.name, r.forward, r.backward) for r in read_roads(tmp_path / "a.osm")] == [
        ("11", "D1", False, True),
        ("13", "Ö", True, True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", {"type": "Point", "coordinates": [14, 50]}, "holds no roads"),
        ("a.geojson", {"type": "LineString", "coordinates": [[5e5, 5e6], [5e5, 6e6]]}, "is not in degrees"),
        ("a.osm.pbf", "words", "cannot be read"),
        ("a.txt", "words", "is no road network"),
    ],
)
def test_what_is_no_network_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(UserError, match=message):
        read_roads(tmp_path / name)
