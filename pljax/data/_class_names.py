"""Candidate sets from cells as people type them."""

import collections
import json
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pljax.data._features import MISSING
from pljax.data._limits import check_mask_size
from pljax.data._sheet import Sheet, tidy
from pljax.errors import listing

SEPARATOR = re.compile(r"[|;,\n\r]")
TICKS = {"1": True, "+1": True, "1.0": True, "1,0": True, "true": True, "yes": True, "y": True}
TICKS |= {"x": True, "": False, "0": False, "-1": False, "0.0": False, "0,0": False}
TICKS |= {"-1.0": False, "false": False, "no": False, "n": False}

_BRACKETS = re.compile(r"\[(.*)\]|\{(.*)\}|\((.*,.*)\)", re.DOTALL)
_ITEM = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,;|]+))""")
_WHOLE = r"-?(0|[1-9]\d*)"
_OTHER_JOINS = re.compile(r"\s*[/+&]\s*|\s+or\s+|\s+")
_CURLY_QUOTES = str.maketrans("‘’“”", "''\"\"")


def _listed(cell: str) -> list[str] | None:
    """The items of ``['cat', 'dog']`` and its like, with numbers kept as typed."""
    if not (match := _BRACKETS.fullmatch(cell)) or re.search(r"[\])}]\s*[|;]", cell):
        return None
    try:
        items = json.loads(cell, parse_int=str, parse_float=str)
        if all(isinstance(item, str) for item in items):
            return list(items)
    except (ValueError, RecursionError):
        pass
    inner = next(group for group in match.groups() if group is not None)
    if re.fullmatch(r"[\d\s]*", inner):
        return inner.split()
    return ["".join(groups) for groups in _ITEM.findall(inner.translate(_CURLY_QUOTES))]


def split_cells(cells: Iterable[str]) -> dict[str, list[str]]:
    """Each distinct cell's names.

    A cell is cut at the strongest separator that it has. So a name may hold a weaker one, as in
    ``Doe, Jane|Roe, Ann``, and is then also kept whole where it stands alone, unless its parts are
    all names too.
    """
    names: dict[str, list[str]] = {}
    pending, whole = [], set[str]()
    for cell in cells:
        if (items := _listed(cell)) is None:
            pending.append(cell)
        else:
            names[cell] = items
            whole.update(map(tidy, items))
    for separator in (r"[|\n\r]", ";", ","):
        cut = {
            cell: re.split(separator, cell)
            for cell in pending
            if cell not in names and tidy(cell) not in whole and re.search(separator, cell)
        }
        names |= cut
        whole.update(tidy(item) for items in cut.values() for item in items)
    names |= {cell: [cell] for cell in pending if cell not in names}
    names = {cell: [name for name in map(tidy, items) if name] for cell, items in names.items()}
    known = {name for items in names.values() for name in items}
    for cell in pending:
        names[cell] = [part for name in names[cell] for part in _parts(name, SEPARATOR, known)]
    return names


def _parts(name: str, separator: re.Pattern[str], known: set[str]) -> list[str]:
    """The known names of which `name` consists, or else itself."""
    parts = [part.strip() for part in separator.split(name)]
    return parts if known.issuperset(parts) else [name]


def _without_point_zero(texts: list[pd.Series]) -> list[pd.Series]:
    """pandas saves whole numbers as ``1.0`` in a column with gaps, and as ``1`` in the others."""
    floats = [text.str.fullmatch(rf"({_WHOLE}\.0)?").all() for text in texts]
    if all(floats):
        return texts
    return [t.str.removesuffix(".0") if cut else t for t, cut in zip(texts, floats, strict=True)]


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as people would: 2 before 10, and regardless of case."""

    def key(name: str) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", name.casefold())
        return [part.zfill(30) if part.isdigit() else part for part in parts], name

    return sorted(names, key=key)


def _spellings(sets: dict[str, list[str]], counts: dict[str, int]) -> dict[str, str]:
    """Names that differ only in case take the commonest spelling, unless a set holds two."""
    uses: collections.Counter[str] = collections.Counter()
    distinct: set[str] = set()
    for cell, names in sets.items():
        uses.update(dict.fromkeys(names, counts[cell]))
        folded = collections.Counter(name.casefold() for name in set(names))
        distinct.update(name for name, count in folded.items() if count > 1)
    usual: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        usual.setdefault(name.casefold(), name)
    return {name: name if name.casefold() in distinct else usual[name.casefold()] for name in uses}


def from_names(sheet: Sheet, columns: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """The union of the names in one column, or in one column per annotator."""
    texts = _without_point_zero([sheet.text(name) for name in columns])
    counts = pd.concat(texts).value_counts().to_dict()
    sets = split_cells(counts)
    spelling = _spellings(sets, counts)
    if merged := [f"{name!r} as {usual!r}" for name, usual in spelling.items() if name != usual]:
        sheet.notes.append(f"Read {listing(merged)}: they differ only in case.")
    classes = in_order(set(spelling.values()))
    if odd := [name for name in classes if name.casefold() in MISSING]:
        sheet.notes.append(f"{odd[0]!r} is taken as a class. For no candidate, leave a cell empty.")
    check_mask_size(len(sheet.lines), len(classes))
    place, known = {name: index for index, name in enumerate(classes)}, set(classes)
    if joined := [repr(name) for name in classes if _parts(name, _OTHER_JOINS, known)[1:]]:
        sheet.notes.append(
            f"Each of {listing(joined)} is taken as one class. For a set, join the names with |."
        )
    mask = np.zeros((len(sheet.lines), len(classes)), bool)
    for text in texts:
        codes, cells = pd.factorize(text)
        distinct = np.zeros((len(cells), len(classes)), bool)
        for row, cell in enumerate(cells):
            distinct[row, [place[spelling[name]] for name in sets[cell]]] = True
        mask |= distinct[codes]
    return mask, classes


def from_ticks(sheet: Sheet, columns: dict[str, str]) -> tuple[np.ndarray, list[str]]:
    """From one 0/1 column per class. `columns` maps each class to its column."""
    check_mask_size(len(sheet.lines), len(columns))
    classes, ticks = in_order(columns), []
    for name in classes:
        text = sheet.text(columns[name]).str.lower()
        if (wrong := ~text.isin(list(TICKS)).to_numpy(bool)).any():
            raise sheet.fault(columns[name], wrong, "is not 0 or 1. Mend the cell.")
        ticks.append(text.isin([tick for tick, on in TICKS.items() if on]).to_numpy(bool))
    return np.stack(ticks, 1), classes


def true_labels(sheet: Sheet, column: str, classes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Indices, or -1 for unknown, and the classes with those added that are never candidates."""
    text, classes = sheet.text(column), list(classes)
    place = {name.casefold(): index for index, name in enumerate(classes)}
    exact = {name: index for index, name in enumerate(classes)}
    for name, index in exact.items():
        if re.fullmatch(rf"{_WHOLE}(\.0)?", name):
            place.setdefault(name[:-2] if "." in name else f"{name}.0", index)
    labels = {}
    for cell in in_order(text.unique()):
        name = tidy(cell)
        if name.casefold() not in place:
            if name.casefold() in MISSING:
                labels[cell] = -1
                continue
            if len(parts := split_cells([cell])[cell]) > 1 and parts[0].casefold() in place:
                several = "holds several true labels. pljax needs one per row, or an empty cell."
                raise sheet.fault(column, (text == cell).to_numpy(bool), several)
            place[name.casefold()] = len(classes)
            classes.append(name)
        labels[cell] = exact.get(name, place[name.casefold()])
    check_mask_size(len(text), len(classes))
    return text.map(labels).to_numpy(np.int64), classes
