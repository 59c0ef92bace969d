"""Which columns hold the annotations, and in which layout: by their names, then their content."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from pljax.errors import InputError, listing
from pljax.tables._cells import NestedCell, split_cells
from pljax.tables._sheet import Sheet, simplified
from pljax.tables._values import as_numbers, is_prose
from pljax.tables.layouts import counts, names, rules, sets

LABEL = "(label|class|target|name|species|category|y)(s|es)?"
PLAIN_LABEL = re.compile(LABEL)
PERSON = (
    "annotator|rater|labell?er|worker|coder|judge|expert|reviewer|observer|voter|reader|grader|"
    "assessor|turker|contributor|volunteer"
)
VOTER = re.compile(rf"({PERSON}|user|completed_by|labell?ed_by|annotated_by)(_?(id|name|email))?")
CANDIDATES = re.compile(
    rf"(candidates?|cands?|partial|possible|weak)(_?({LABEL}|sets?|list))*|label_?sets?"
)
_ANSWER = re.compile(
    rf"(\w+_)?(answer|vote|choice|response|annotation|rating|judge?ment|label)s?|{LABEL}"
)
_RATER = re.compile(
    rf"({PERSON}|annotation|answer|team|vote|label|rating)(_\w+|\d+)|\w+_({PERSON})"
)
_SLOT = re.compile(r"(candidate|guess|option|choice)(_\w+|\d+)")
_ITEM = re.compile(
    r"(\w+_)?id|(task|item|subject|example|sample|image|file|doc\w*|question|hit)(_?\w*)"
)
_SHARE = re.compile(r"(p|prob\w*?|share|frac\w*?|pct|percent\w*?|n|num|vote)_\w+")


class Found(NamedTuple):
    """For "long", `columns` are the label's, the example's and the voter's."""

    layout: str
    columns: list[str]
    reason: str


def named_like(columns: list[str], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in columns if pattern.fullmatch(simplified(name))]


def _one(sheet: Sheet, columns: list[str], role: str = "candidates") -> list[str]:
    if len(columns) > 1:
        raise InputError(
            f"In {sheet.path}, each of {listing(map(repr, columns))} could hold the {role}. "
            f"Name one with --{role}."
        )
    return columns


def names_in(sheet: Sheet, name: str) -> dict[str, list[str]]:
    """The names in each of a column's sampled cells."""
    try:
        return split_cells(sheet.sample(name).unique())
    except NestedCell:
        return {}


def _holds_sets(sheet: Sheet, name: str, *, numbered: bool) -> bool:
    cells = sheet.sample(name)
    if (
        is_prose(cells)
        and not cells.str.contains(r"[|\[]").any()
        and cells.nunique() > 0.9 * len(cells) > 100
    ):
        return False
    if not numbered and (
        cells.str.fullmatch(r"[-+−\d.,eE %$€£]*").all()
        or not cells.str.contains(r"[|;,\n\[#]").any()
    ):
        return False
    found = names_in(sheet, name).values()
    distinct = {each.casefold() for members in found for each in members}
    # In real sets, names recur in different company.
    return max(map(len, found), default=0) > 1 and len(distinct) < sum(map(len, found)) / 1.25


def _holds_counts(sheet: Sheet, name: str) -> bool:
    cells = sheet.sample(name)
    cells = cells[cells != ""]
    return bool(
        cells.str.contains(":").any() and cells.map(counts.MAPPING.fullmatch).notna().mean() > 0.9
    )


def _is_coarse(sheet: Sheet, name: str) -> bool:
    distinct = {each for members in names_in(sheet, name).values() for each in members}
    return len(distinct) < 2000 and bool(
        names.negations.ruled_out(distinct) or names.taxonomy.leaves(distinct)
    )


def _agreeing(sheet: Sheet, columns: list[str]) -> list[str]:
    """The columns that share most of their few values with another, as raters do."""
    values = {
        name: {each.lower() for members in names_in(sheet, name).values() for each in members}
        - names.SKIPS
        for name in columns[:200]
    }
    few = {name: each for name, each in values.items() if 1 < len(each) <= len(sheet.lines) / 2}
    agreeing = [
        name
        for name, own in few.items()
        if any(other != name and 2 * len(own & each) > len(own) for other, each in few.items())
    ]
    # One rater may have given the same name every time.
    used = {value for name in agreeing for value in values[name]}
    return [
        n for n, own in values.items() if n in agreeing or (used and len(own) < 2 and own <= used)
    ]


def _numbers(sheet: Sheet, columns: list[str]) -> pd.DataFrame | None:
    parsed = {name: as_numbers(sheet, name) for name in columns}
    if any(bad.any() for _, bad in parsed.values()):
        return None
    return pd.DataFrame({name: values for name, (values, _) in parsed.items()})


def _correlation(numbers: pd.DataFrame) -> float:
    """Raters agree, so theirs is positive. Votes for one class are missing from the others."""
    pairs = (
        numbers.iloc[:2000, :50].corr().to_numpy()[np.triu_indices(min(numbers.shape[1], 50), 1)]
    )
    return float(np.nan_to_num(pairs).mean())


def _adds_up(numbers: pd.DataFrame) -> bool:
    totals = numbers.sum(axis=1)
    totals = totals[totals > 0]
    return bool(
        len(totals) and np.ptp(totals) <= 0.05 * totals.max() and (numbers.min() >= 0).all()
    )


def _two_ways(sheet: Sheet, columns: list[str], readings: dict[str, str]) -> InputError:
    (first, one), (second, other) = readings.items()
    return InputError(
        f"In {sheet.path}, {listing(columns, 4)} could be {one}, or {other}.\n"
        f"Pass --layout {first} or --layout {second}."
    )


def layout_of(sheet: Sheet, columns: list[str]) -> Found:
    """For columns that are known to hold the annotations."""
    if len(columns) == 1:
        if _holds_counts(sheet, columns[0]):
            return Found("counts", columns, "its cells map names to numbers")
        return Found("sets", columns, "its cells name classes")
    numbers, ticks = _numbers(sheet, columns), all(sets.is_ticks(sheet, name) for name in columns)
    if named_like(columns, rules.NAME) == columns:
        return Found("rules", columns, "they are named like rules")
    if numbers is not None and all(map(names.COUNT_AFFIX.search, columns)):
        return Found("counts", columns, "they are named like counts")
    classes = ticks and all(map(names.CLASS_PREFIX.match, columns))
    if classes or named_like(columns, _SLOT) == columns:
        return Found("sets", columns, "they are named like classes or candidates")
    people = named_like(columns, _RATER) == columns
    if (
        numbers is not None
        and _correlation(numbers) < 0
        and not ticks
        and (not people or _adds_up(numbers))
        and numbers.min().min() == 0
    ):
        return Found("counts", columns, "their numbers share out each row's votes")
    if numbers is not None and numbers.min().min() == -1 and (numbers == 0).any(axis=None):
        readings = {
            "rules": "rules for which -1 abstains",
            "raters": "raters for whom it is a class",
        }
        raise _two_ways(sheet, columns, readings)
    if ticks and not people:
        if numbers is not None and _correlation(numbers) > 0.3:
            readings = {"raters": "raters who choose 0 or 1", "sets": "classes that are ticked"}
            raise _two_ways(sheet, columns, readings)
        return Found("sets", columns, "they are 0/1 columns. If not classes, pass --candidates")
    abstain = any(sheet.sample(name).str.lower().eq("abstain").any() for name in columns)
    if abstain and not people:
        return Found("rules", columns, "they abstain")
    return Found(
        "raters", columns, "they are named like raters" if people else "they hold the same names"
    )


def _block_of_ticks(sheet: Sheet, free: list[str], ticks: list[str]) -> bool:
    if len(ticks) < 2 or free[free.index(ticks[0]) :][: len(ticks)] != ticks:
        return False
    found = sets.read(sheet, ticks)
    labels = {
        cell.casefold() for name in named_like(free, PLAIN_LABEL) for cell in sheet.sample(name)
    }
    known = {name.casefold() for name in found.classes}
    return found.candidates.any(1).mean() >= 0.5 and (not labels or bool(labels & known))


def find_columns(sheet: Sheet, free: list[str], layout: str | None) -> list[str]:
    if found := named_like(free, CANDIDATES):
        return _one(sheet, found)
    answers, words = (
        named_like(free, _ANSWER),
        [
            n
            for n in free
            if not pd.api.types.is_numeric_dtype(sheet.columns[n])
            and sheet.sample(n).str.contains(r"[^\W\deE_]|[\[{]").mean() > 0.3
        ],
    )
    if found := [name for name in words if _holds_counts(sheet, name)]:
        return _one(sheet, found)
    if len(found := named_like(free, rules.NAME)) > 1:
        return found
    plain = named_like(free, PLAIN_LABEL)
    if found := [n for n in plain if _holds_sets(sheet, n, numbered=True) or _is_coarse(sheet, n)]:
        return _one(sheet, found)
    ticks = [name for name in free if sets.is_ticks(sheet, name)]
    if len(found := [name for name in ticks if names.CLASS_PREFIX.match(name)]) > 1:
        return found
    if len(found := _agreeing(sheet, named_like(free, _RATER) + named_like(free, _SLOT))) > 1:
        return found
    if found := [name for name in words if _holds_sets(sheet, name, numbered=False)]:
        same = _agreeing(sheet, words)
        # One other column of single names is more likely the truth than a rater.
        raters = {*found} <= {*same} and (len(found) > 1 or len(same) > 2)
        return same if raters else _one(sheet, found)
    for group in ([n for n in free if names.COUNT_AFFIX.search(n)], named_like(free, _SHARE)):
        group = [name for name in group if "total" not in simplified(name)]
        if len(group) > 1 and (numbers := _numbers(sheet, group)) is not None:
            voted = all("vote" in name.lower() for name in group) or layout == "counts"
            if (
                voted
                or _adds_up(numbers)
                or (not plain and _correlation(numbers) < -0.5 / len(group))
            ):
                return group
    if _block_of_ticks(sheet, free, ticks):
        return ticks
    if len(found := _agreeing(sheet, [name for name in words if name not in ticks])) > 1:
        return found
    return _one(
        sheet, [n for n in answers if layout or _is_coarse(sheet, n) or not names_in(sheet, n)]
    )


def find_long(
    sheet: Sheet, free: list[str], named: dict[str, list[str]], insist: bool
) -> Found | None:
    """One row a vote. `named` has the columns that the user gave as candidates, id and voter."""
    voter = named["voter"] or named_like(free, VOTER)[:1]
    if len(named["candidates"]) > 1 or not (voter or insist):
        return None
    labels = named["candidates"] or named_like(free, CANDIDATES) or named_like(free, _ANSWER)
    labels = [name for name in labels if name not in voter]

    def is_item(name: str) -> bool:
        pairs = pd.DataFrame({each: sheet.columns[each] for each in (name, *voter)})
        repeats = pairs[name].nunique() < 0.95 * len(pairs)
        return bool(repeats and (not voter or pairs.duplicated().mean() < 0.1))

    rest = [name for name in free if name not in labels + voter]
    likely = named_like(rest, _ITEM)
    texts = (
        [name for name in rest if _numbers(sheet, [name]) is None] if insist or not likely else []
    )
    items = (
        named["id"]
        if insist and named["id"]
        else list(filter(is_item, named["id"] or likely or texts))
    )
    if labels and items:
        reason = f"{items[0]!r} repeats" + (f", and {voter[0]!r} names the voter" if voter else "")
        return Found("long", [*_one(sheet, labels), items[0], *voter], reason)
    if insist:
        raise InputError(
            f"For one row a vote, {sheet.path} needs a column of labels and one that says which "
            "example a vote is for. Name them with --candidates and --id."
        )
    return None
