"""The names that road files give to columns and to kinds of way.

Columns are patterns in order of preference, for names in lower case without punctuation. A Shapefile cuts a name to
ten letters.
"""

_STREET = "(street|road|str?|rd|fe|linear)"
FULL_NAME = (rf"(full|complete|whole){_STREET}?(name?|na?|nm)|{_STREET}(full(name?|na?)?|namef(ull?)?)|fullstreet?",)
NAME = (
    rf"{_STREET}(name?|na|nm)1?|street",
    r"(name|nom|nome|nombre|naam|navn|nazev|nazwa)1?(text)?|dist(inctive)?name",
    r"road|stra(ss|ß)e\w*|straatnaam",
)
# The columns that name a road without a name.
NUMBER = (rf"{_STREET}?label|(street)?descriptor", r"ref|roadclassificationnumber|roadnumber")
# The parts of a name, as NENA's model and American towns split it.
BEFORE_NAME = (
    rf"{_STREET}?(name)?pre(fix)?mod(ifier)?",
    rf"{_STREET}?(name)?(pre(fix)?(dir(ect(ion(al)?)?)?)?|dirp(re(fix)?)?)",
    rf"{_STREET}dir(ection)?",
    rf"{_STREET}?(name)?pre(fix)?type?",
    rf"{_STREET}?(name)?pre(type)?sep(arator)?",
)
AFTER_NAME = (
    rf"{_STREET}?(name)?((post?|suf(fix)?)type?|suf(f|fix)?|sfx)",
    rf"{_STREET}?(name)?((post?|suf(fix)?)dir(ect(ion(al)?)?)?|dirsuf(fix)?|dirs|quad(rant)?)",
    rf"{_STREET}?(name)?(post?|suf(fix)?)mod(ifier)?",
)
# These may also hold the direction of traffic or a map's sheet, and so count only with a point of the compass.
MAYBE_COMPASS = rf"{_STREET}?(dir(ection)?|quad(rant)?)"
COMPASS = r"[ns]?[ew]|[ns]|(north|south)?(east|west)|north|south"
# In one file this holds "Avenue", and in another "Arterial", so each value is looked up in STREET_TYPES.
TYPE = (rf"{_STREET}type?", "type")
ID = (
    r"(road|segment|seg|section|asset|link|cent(re|er)line|physical)(id|no|ref)",
    r"id|usrn|osmid|objectid",
    r"identifier|toid|osid|rclnguid|nguid|linearid",
)
CLASS = (
    r"highway|fclass",
    r"(road)?function",
    rf"{_STREET}?(func?(tional|t)?)?class(ifica(tion)?)?|mtfcc|(road|route)?hiera(rchy)?|featurecodedesc",
)
ONE_WAY = (r"oneway(dir)?|directiona(lity)?|trafdir",)
WIDTH = (
    rf"({_STREET}|pave(ment|d)?|surf(ace)?|carriageway|average|avg)?width(average)?(m|met(re|er)s|ft|feet)?",
    "averagewid",
)

_CLASSIFIED = ("motorway", "trunk", "primary", "secondary", "tertiary")
OSM_ROADS = (
    *_CLASSIFIED,
    *(f"{kind}_link" for kind in _CLASSIFIED),
    *("unclassified", "residential", "living_street", "service", "road", "track", "busway"),
)
# Pavements and cycle paths run beside the road, and a drive could be matched to them. The codes are the US census's.
NOT_FOR_CARS = frozenset(
    """footway footpath path pedestrian sidewalk walkway crosswalk steps stairs stairway corridor elevator platform
    cycleway cyclepath cycletrack bikepath bikeway shareduse sharedusepath multiusepath trail bridleway bridlepath
    viaferrata busguideway raceway walkwaypedestriantrail bikepathortrail construction proposed planned abandoned
    disused razed rail railway railroad tram ferry river stream canal s1710 s1720 s1820 s1830""".split()  # noqa: SIM905
)
FORWARD_ONLY = frozenset(("yes", "true", "1", "y", "ft", "in direction", "indirection"))
BACKWARD_ONLY = frozenset(("-1", "reverse", "tf", "in opposite direction", "inoppositedirection"))

# Each way to write a type of street, with its full word.
STREET_TYPES = {
    spelling: words.split("/")[0]
    for words in """alley/aly avenue/ave/av bend/bnd boulevard/blvd/bl bypass/byp circle/cir close/cl court/ct/crt
    cove/cv crescent/cres/cr crossing/xing drive/dr esplanade/esp expressway/expy freeway/fwy gardens/gdns grove/grv/gr
    heights/hts highway/hwy lane/ln/la loop/lp mews parade/pde parkway/pkwy/pky pass path pike place/pl plaza/plz
    point/pt ridge/rdg road/rd row run square/sq street/st terrace/ter/terr/tce trace/trce trail/trl/tr turnpike/tpke
    view/vw walk way/wy""".split()  # noqa: SIM905
    for spelling in words.split("/")
}
