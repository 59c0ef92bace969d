"""Which column of a sheet is what: by the user's word, then by name, then by content."""

import re

import numpy as np
import pandas as pd

from pljax.data import _class_names
from pljax.data._class_names import SEPARATOR, TICKS, split_cells
from pljax.data._features import (
    MISSING,
    MOST_LEVELS,
    decimal_mark,
    describe,
    looks_like_dates,
    typed_column,
    unit_of,
)
from pljax.data._sheet import Sheet, simplified
from pljax.data._table import Roles, Table
from pljax.errors import InputError, listing

_LABEL = "(label|class|target|name|species|category|y)(s|es)?"
_CANDIDATES = re.compile(
    rf"(candidates?|cands?|partial|possible|weak)(_?({_LABEL}|sets?|list))*|label_?sets?"
)
_TRUTH = re.compile(
    rf"(ground_?)?truth|(true|gold|actual|correct|verified)(_?{_LABEL})?|y_?true|gt"
)
_PLAIN_LABEL = re.compile(_LABEL)
_ANNOTATOR = re.compile(
    r"(annotat(or|ion)|rater|labell?er|worker|coder|judge|expert|reviewer|observer|team|vote|"
    r"label|candidate|guess)(_\w+|\d+)"
)
_CLASS_PREFIX = re.compile(r"(?i)(candidates?|cand|class|label|partial|target|y)[ _:.=-]+(?=.)")
_ID = re.compile(r"(row_?)?(id|index|idx|uuid|key)|row|column_1|unnamed_0|index_level_0")
_SAMPLE = 2000


def _sample(sheet: Sheet, name: str) -> pd.Series:
    column = sheet.columns[name]
    if pd.api.types.is_numeric_dtype(column):
        return column.iloc[:: len(column) // _SAMPLE + 1].map("{:g}".format).replace("nan", "")
    return column.iloc[:: len(column) // _SAMPLE + 1].str.strip()


def _is_ticks(sheet: Sheet, name: str) -> bool:
    """Nearly all cells: a slip should be named later, not change what the column is."""
    slips = MISSING if _CLASS_PREFIX.match(name) else ()
    return bool(_sample(sheet, name).str.lower().isin([*TICKS, *slips]).mean() >= 0.95)


def _holds_sets(sheet: Sheet, name: str, *, numbered: bool) -> bool:
    cells = _sample(sheet, name)
    if not numbered:
        cells = cells[~cells.str.fullmatch(r"[-+−\d.,eE %$€£]*")]
    if not cells.str.contains(SEPARATOR.pattern).any() and not cells.str.startswith("[").any():
        return False
    sets = split_cells(cells.unique()).values()
    names = {each.casefold() for members in sets for each in members}
    # In real sets, names recur in different company.
    return max(map(len, sets)) > 1 and len(names) < sum(map(len, sets)) / 1.25


def _one(sheet: Sheet, names: list[str], role: str) -> list[str]:
    if len(names) > 1:
        raise InputError(
            f"In {sheet.path}, each of {listing(map(repr, names))} could hold the {role}. "
            f"Name one with --{role}."
        )
    return names


def _find_candidates(sheet: Sheet, free: list[str]) -> list[str]:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in free if pattern.fullmatch(simplified(name))]

    if found := named(_CANDIDATES):
        return _one(sheet, found, "candidates")
    if found := [name for name in named(_PLAIN_LABEL) if _holds_sets(sheet, name, numbered=True)]:
        return _one(sheet, found, "candidates")
    ticks = [name for name in free if _is_ticks(sheet, name)]
    if len(found := [name for name in ticks if _CLASS_PREFIX.match(name)]) > 1:
        return found
    if len(found := _agreeing(sheet, named(_ANNOTATOR))) > 1:
        return found
    if found := [name for name in free if _holds_sets(sheet, name, numbered=False)]:
        return _one(sheet, found, "candidates")
    if len(ticks) > 1 and free[free.index(ticks[0]) :][: len(ticks)] == ticks:
        mask, classes = _class_names.from_ticks(sheet, {name: name for name in ticks})
        labels = {cell.casefold() for name in named(_PLAIN_LABEL) for cell in _sample(sheet, name)}
        known = {name.casefold() for name in _without_prefix(classes)}
        if mask.any(1).mean() >= 0.5 and (not labels or labels & known):
            sheet.notes.append("Took the 0/1 columns for classes. If not, pass --candidates.")
            return ticks
    if len(found := _agreeing(sheet, [name for name in free if _is_words(sheet, name)])) > 1:
        sheet.notes.append("Took columns with the same names in them for annotators.")
        return found
    return []


def _is_words(sheet: Sheet, name: str) -> bool:
    return bool(_sample(sheet, name).str.contains("[a-df-zA-DF-Z]").mean() > 0.5)


def _agreeing(sheet: Sheet, names: list[str]) -> list[str]:
    """The columns that share most of their few values with another, as annotators do."""
    values = {name: set(_sample(sheet, name).str.lower()) - {""} for name in names[:200]}
    few = {name: each for name, each in values.items() if 1 < len(each) <= len(sheet.lines) / 2}
    agreeing = [
        name
        for name, own in few.items()
        if not _is_ticks(sheet, name)
        and any(other != name and 2 * len(own & each) > len(own) for other, each in few.items())
    ]
    # One annotator may have given the same name every time.
    used = {value for name in agreeing for value in values[name]}
    return [n for n, own in values.items() if n in agreeing or (len(own) == 1 and own <= used)]


def _without_prefix(columns: list[str]) -> list[str]:
    differing = (i for i, each in enumerate(zip(*columns, strict=False)) if len(set(each)) > 1)
    shared = re.match(r".*[ _:=]", min(columns, key=len)[: next(differing, None)])
    if shared and all(len(name) > shared.end() for name in columns):
        return [name[shared.end() :] for name in columns]
    if all(map(_CLASS_PREFIX.match, columns)):
        stripped = [_CLASS_PREFIX.sub("", name, count=1) for name in columns]
        return stripped if len(set(stripped)) == len(stripped) else columns
    return columns


def _read_candidates(sheet: Sheet, columns: list[str]) -> tuple[np.ndarray, list[str]]:
    if not columns:
        return np.zeros((len(sheet.lines), 0), bool), []
    annotators = all(re.match("annot|rater|labell?er|worker", simplified(n)) for n in columns)
    if len(columns) > 1 and not annotators and all(_is_ticks(sheet, name) for name in columns):
        return _class_names.from_ticks(
            sheet, dict(zip(_without_prefix(columns), columns, strict=True))
        )
    return _class_names.from_names(sheet, columns)


def _is_id(sheet: Sheet, name: str) -> bool:
    plain = simplified(name)
    if _ID.fullmatch(plain):
        return True
    named = re.fullmatch(r"id_.*|.*_(id|no|nr)", plain) or re.search("[a-z](Id|ID)$", name)
    return bool(named and 2 * sheet.columns[name].nunique() > len(sheet.lines))


def _unfit(sheet: Sheet, name: str, kind: str, values: pd.Series, classes: list[str]) -> str | None:
    """Why a column should not be a feature, unless the user asks for it."""
    distinct, rows = values.nunique(), len(values)
    if kind != "category":
        if not distinct:
            return "it is empty"
        whole = kind == "number" and rows >= 20 and distinct == rows and (values % 1 == 0).all()
        return "it counts the rows" if whole and np.ptp(values) == rows - 1 else None
    named = values.isin([each.casefold() for each in classes])
    if distinct > 1 and named.sum() > 0.9 * (named | ~values.isin(MISSING)).sum():
        return "it holds class names. If they are the true labels, pass it as --truth"
    if looks_like_dates(values):
        return "its dates could have the day or the month first. Write them as 2024-03-31"
    if 2 * distinct > rows and distinct > min(MOST_LEVELS, rows - 1):
        return "it is text that differs from row to row"
    return None


def _features(
    sheet: Sheet, names: list[str], classes: list[str] | None
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """With `classes`, columns that are unfit are left out. Also returns those that could be ids."""
    columns, kinds, unique = {}, {}, []
    sheet.decimal_mark = decimal_mark(sheet, names) if names else ""
    for name in names:
        kind, values = typed_column(sheet, name)
        if classes is not None and (reason := _unfit(sheet, name, kind, values, classes)):
            sheet.notes.append(f"{name!r} is not used: {reason}.")
            unique += [name] * (values.nunique() == len(values))
            continue
        columns[name], kinds[name] = values, kind
        if note := describe(name, kind, values):
            sheet.notes.append(note)
    if not columns:
        raise InputError(
            f"{sheet.path} has no column left to learn from. Add measurements or categories, or "
            "name them with --features."
        )
    return pd.DataFrame(columns, copy=False), kinds, unique


def ids_of(sheet: Sheet, name: str | None) -> list[str]:
    if name is None:
        return [str(row + 1) for row in range(len(sheet.lines))]
    return sheet.text(name).tolist()


def table_of(sheet: Sheet, roles: Roles) -> Table:
    candidates, truth, identity, features = (
        list(dict.fromkeys(sheet.require(name) for name in names or () if name))
        for names in (roles.candidates, [roles.truth], [roles.id], roles.features)
    )
    if clash := [name for name in features if name in candidates + truth + identity]:
        raise InputError(f"{clash[0]!r} cannot be a feature and something else. Drop one flag.")
    if clash := [name for name in truth if name in candidates]:
        raise InputError(
            f"{clash[0]!r} cannot be both the truth and the candidates. Drop one flag."
        )
    free = [
        name for name in sheet.columns if name not in {*candidates, *truth, *identity, *features}
    ]
    id_like = [name for name in free if _is_id(sheet, name)]
    truth_like = [name for name in free if _TRUTH.fullmatch(simplified(name))]
    free = [name for name in free if name not in id_like + truth_like]
    candidates = candidates or _find_candidates(sheet, free)
    mask, classes = _read_candidates(sheet, candidates)
    known = {name.casefold() for name in classes}
    truth_like += [
        name
        for name in free
        if name not in candidates
        and _PLAIN_LABEL.fullmatch(plain := simplified(name))
        and (
            _sample(sheet, name).str.lower().isin([*known, ""]).mean() > 0.5
            if candidates and plain not in ("label", "target", "class")
            else plain not in ("name", "names")
        )
    ]
    truth = truth or truth_like[:1]
    if not candidates and not truth:
        raise InputError(
            f"Cannot tell which column of {sheet.path} holds the candidates. It has "
            f"{listing(map(repr, sheet.columns), 12)}.\nName one or several with --candidates."
        )
    labels = np.full(len(sheet.lines), -1)
    if truth:
        found, extended = _class_names.true_labels(sheet, truth[0], classes)
        if classes and (found >= 0).any() and (found[found >= 0] >= len(classes)).all():
            problem = f"{truth[0]!r} has none of the candidates' classes ({listing(classes)})."
            if roles.truth:
                raise InputError(f"{problem} Write both alike, or drop --truth.")
            sheet.notes.append(problem)
            truth = []
        else:
            labels, classes = found, extended
            mask = np.pad(mask, ((0, 0), (0, len(classes) - mask.shape[1])))
    rest = [name for name in free if name not in candidates + truth_like]
    frame, kinds, unique = _features(sheet, features or rest, None if features else classes)
    identity = identity or (id_like + unique)[:1]
    if spare := [name for name in id_like + truth_like if name not in identity + truth]:
        sheet.notes.append(f"Not used, since they look like ids or labels: {listing(spare)}.")
    sources = {"features": list(kinds), "candidates": candidates, "truth": truth, "id": identity}
    ids, is_test = ids_of(sheet, next(iter(identity), None)), np.zeros(len(labels), bool)
    units = {name: unit_of(sheet, name) for name, kind in kinds.items() if kind == "number"}
    notation = {"decimal_mark": sheet.decimal_mark, "units": {n: u for n, u in units.items() if u}}
    return Table(
        sheet.path,
        frame,
        kinds,
        mask,
        labels,
        classes,
        is_test,
        ids,
        sources,
        sheet.notes,
        notation,
    )
