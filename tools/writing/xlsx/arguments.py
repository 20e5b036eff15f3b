"""Which of a function's arguments are ranges, and which are single values.

Given a range in place of a single value, Excel works through it cell by cell: `LEN(A2:A9)` is eight
lengths. It does so only in a formula that is stored as an array formula.
"""

import re
from collections.abc import Container
from typing import Any

Tree = dict[str, Any]  # the engine's syntax tree
ERROR = "ERROR_VALUE"  # that tree would have #N/A as text, so we give it as a call of this name

_EVERY = range(255)
# Each of these gives one value, and takes ranges in the places named, counted from 0.
RANGE_PLACES: dict[str, Container[int]] = {
    name: places
    for names, places in {
        "SUM AVERAGE AVERAGEA MIN MAX MINA MAXA COUNT COUNTA COUNTBLANK MEDIAN MODE MODE.SNGL"
        " PRODUCT SUMSQ STDEV STDEV.S STDEV.P STDEVP VAR VAR.S VAR.P VARP AVEDEV DEVSQ SKEW KURT"
        " GEOMEAN HARMEAN CORREL PEARSON COVAR COVARIANCE.P COVARIANCE.S SLOPE INTERCEPT RSQ STEYX"
        " T.TEST TTEST F.TEST CHISQ.TEST SUMXMY2 SUBTOTAL AGGREGATE NPV IRR MIRR XNPV XIRR AND OR"
        " XOR CONCAT TEXTJOIN ROWS COLUMNS SUMPRODUCT GCD LCM DSUM DCOUNT DAVERAGE DMAX DMIN"
        " DGET": _EVERY,
        "INDEX OFFSET LARGE SMALL PERCENTILE PERCENTILE.INC PERCENTILE.EXC QUARTILE QUARTILE.INC"
        " QUARTILE.EXC PERCENTRANK PERCENTRANK.INC TRIMMEAN": (0,),
        "VLOOKUP HLOOKUP MATCH XMATCH RANK RANK.EQ RANK.AVG": (1,),
        "LOOKUP XLOOKUP FORECAST FORECAST.LINEAR": (1, 2),
        "NETWORKDAYS WORKDAY": (2,),
        "NETWORKDAYS.INTL WORKDAY.INTL": (3,),
        "SUMIF AVERAGEIF": (0, 2),
        "COUNTIF COUNTIFS": range(0, 255, 2),
        "SUMIFS AVERAGEIFS MAXIFS MINIFS": (0, *range(1, 255, 2)),
        "ABS INT MOD POWER SQRT EXP LN LOG LOG10 SIGN ROUND ROUNDUP ROUNDDOWN TRUNC CEILING FLOOR"
        " MROUND LEN LEFT RIGHT MID TRIM UPPER LOWER PROPER EXACT FIND SEARCH SUBSTITUTE REPLACE"
        " TEXT VALUE CONCATENATE YEAR MONTH DAY HOUR MINUTE SECOND WEEKDAY WEEKNUM ISOWEEKNUM DATE"
        " DATEDIF DAYS EDATE EOMONTH ISNUMBER ISTEXT ISBLANK ISERROR ISERR ISNA ISEVEN ISODD NOT"
        " IF IFERROR IFNA IFS SWITCH ROW COLUMN": (),
    }.items()
    for name in names.split()
}
# These take whole arrays and give one back.
OF_ARRAYS = re.compile(
    "FILTER|SORT|SORTBY|UNIQUE|TRANSPOSE|SEQUENCE|RANDARRAY|[HV]STACK|TAKE|DROP|CHOOSE(COLS|ROWS)"
    "|TO(COL|ROW)|TEXTSPLIT|FREQUENCY|TREND|GROWTH|LINEST|LOGEST|MODE.MULT|GROUPBY|PIVOTBY"
)

# Excel calls a whole file damaged for one call with too few or too many arguments. These are the
# common functions, with the fewest and the most that each takes.
COUNTS = {
    name: counts
    for names, counts in {
        "TODAY NOW PI NA RAND": (0, 0),
        "ABS INT SQRT LEN TRIM UPPER LOWER YEAR MONTH DAY NOT ISBLANK ISNUMBER ISERROR": (1, 1),
        "LEFT RIGHT": (1, 2),
        "SUM AVERAGE MIN MAX COUNT COUNTA MEDIAN AND OR SUMPRODUCT": (1, 255),
        "ROUND ROUNDUP ROUNDDOWN CEILING FLOOR MOD POWER IFERROR IFNA COUNTIF TEXT EDATE EOMONTH"
        " LARGE SMALL": (2, 2),
        "IF SUMIF AVERAGEIF MATCH RANK": (2, 3),
        "INDEX": (2, 4),
        "MID DATE TIME DATEDIF": (3, 3),
        "VLOOKUP HLOOKUP": (3, 4),
        "SUMIFS AVERAGEIFS": (3, 255),
    }.items()
    for name in names.split()
}


def function_name(spelt: str) -> str:
    return re.sub(r"^(_XLFN\.|_XLWS\.|_XLPM\.)+", "", spelt.upper())


def operands(tree: Tree) -> list[Tree]:
    return [tree[side] for side in ("left", "right", "operand") if side in tree]


def is_array(tree: Tree, takes_range: bool = False, takes_array: bool = False) -> bool:
    """Whether it must be stored as an array formula. SUMPRODUCT's operators need no such thing."""
    kind = tree["node_type"]
    if kind in ("Reference", "Array"):
        is_range = kind == "Array" or ":" in tree["reference"].rpartition("!")[2]
        return is_range and not takes_range
    if kind == "Function":
        name = function_name(tree["name"])
        places = RANGE_PLACES.get(name, ())
        return any(
            is_array(each, place in places, name == "SUMPRODUCT")
            for place, each in enumerate(tree["args"])
        )
    if tree.get("operator") == "@":
        return False
    return any(is_array(each, takes_array, takes_array) for each in operands(tree))
