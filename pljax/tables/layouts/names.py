"""Columns of class names as masks. Every layout that has names in its cells comes here."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pljax._limits import check_mask_size
from pljax.errors import listing
from pljax.tables._annotations import Votes
from pljax.tables._cells import OTHER_JOINS, NestedCell, in_order, parts, spellings, split_cells
from pljax.tables._sheet import Sheet, simplified
from pljax.tables._truth import WHOLE
from pljax.tables._values import MISSING
from pljax.tables.layouts import negations, taxonomy

CLASS_PREFIX = re.compile(r"(?i)^(candidates?|cand|class|label|partial|target|y)[ _:.=-]+(?=.)")
COUNT_AFFIX = re.compile(
    r"(?i)^((n|num)[ _.]?)?(votes|counts?|tally)[ _:.=-]+(for[ _])?(?=.)|[ _.-]+(votes|counts?)$"
)
SKIPS = {*MISSING, "skip", "skipped", "abstain", "no answer"} - {"none"}
_ERRORS = ("#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#N/A")


class Named(NamedTuple):
    """`codes`, ``[columns, rows]``, are each cell's place in `masks`, ``[distinct cells, k]``."""

    classes: list[str]
    codes: np.ndarray
    masks: np.ndarray

    def votes(self, row: np.ndarray, voter: np.ndarray) -> Votes:
        """One vote for each cell. `row` and `voter` broadcast against `codes`."""
        sizes, labels = self.masks.sum(1), self.masks.nonzero()[1]
        cast = sizes[self.codes] > 0
        row, voter = (np.broadcast_to(each, cast.shape)[cast] for each in (row, voter))
        size, first = sizes[self.codes[cast]], (sizes.cumsum() - sizes)[self.codes[cast]]
        vote = np.repeat(np.arange(len(size)), size)
        within = np.arange(len(vote)) - (size.cumsum() - size)[vote]
        return Votes(row[vote], voter[vote], labels[first[vote] + within], 1 / size[vote])


def _without_point_zero(texts: list[pd.Series]) -> list[pd.Series]:
    """pandas saves whole numbers as ``1.0`` in a column with gaps, and as ``1`` in the others."""
    floats = [text.str.fullmatch(rf"({WHOLE}\.0)?").all() for text in texts]
    if all(floats):
        return texts
    return [t.str.removesuffix(".0") if cut else t for t, cut in zip(texts, floats, strict=True)]


def _split(sheet: Sheet, texts: dict[str, pd.Series], cells: list[str]) -> dict[str, list[str]]:
    for name, text in texts.items():
        if (broken := text.isin(_ERRORS).to_numpy(bool)).any():
            problem = f"is a spreadsheet's error, and no class. Mend all {broken.sum()} such cells."
            raise sheet.fault(name, broken, problem)
    try:
        return split_cells(cells, sheet.known_classes)
    except NestedCell as error:
        name = next(name for name, text in texts.items() if (text == error.args[0]).any())
        problem = "is nested JSON, whose pieces are not class names. Export just the names."
        raise sheet.fault(name, (texts[name] == error.args[0]).to_numpy(bool), problem) from None


def _by_position(cells: list[str], sets: dict[str, list[str]]) -> dict[str, list[str]] | None:
    """Equally long lists of true and false, or of 0 and 1, mark the classes by position."""
    lists = {cell: [name.lower() for name in sets[cell]] for cell in cells if cell}
    words, lengths = {w for each in lists.values() for w in each}, set(map(len, lists.values()))
    marks = words <= {"true", "false"} or (words <= {"0", "1"} and min(lengths) > 2)
    if not marks or len(lengths) != 1 or min(lengths) < 2:
        return None
    on = {
        cell: [str(j) for j, w in enumerate(each) if w in ("true", "1")]
        for cell, each in lists.items()
    }
    return on | {"": [], "all": list(map(str, range(min(lengths))))}


def _note_odd_names(sheet: Sheet, classes: list[str]) -> None:
    if odd := [name for name in classes if name.casefold() in MISSING]:
        sheet.notes.append(f"{odd[0]!r} is taken as a class. For no candidate, leave a cell empty.")
    plain: dict[str, list[str]] = {}
    for name in classes:
        plain.setdefault(simplified(unicodedata.normalize("NFKC", name)), []).append(repr(name))
    if alike := next((each for key, each in plain.items() if key and each[1:]), None):
        sheet.notes.append(f"{listing(alike)} are different classes. If not, spell them alike.")
    known = set(classes)
    if joined := [repr(name) for name in classes if parts(name, "|".join(OTHER_JOINS), known)[1:]]:
        sheet.notes.append(
            f"Each of {listing(joined)} is taken as one class. For a set, join the names with |."
        )


def read(sheet: Sheet, columns: Sequence[str], skips: Collection[str] = ()) -> Named:
    """`skips` are the cells, in lower case, that name no class, unless it is a known one."""
    skips = set(skips) - {name.lower() for name in sheet.known_classes}
    texts = [text.mask(text.str.lower().isin(skips), "") for text in map(sheet.text, columns)]
    texts = _without_point_zero(texts)
    codes, distinct = pd.factorize(pd.concat(texts))
    cells = list(distinct)
    sets = _split(sheet, dict(zip(columns, texts, strict=True)), cells)
    sets = _by_position(cells, sets) or sets
    spelling = spellings(
        sets, dict.fromkeys(sets, 1) | dict(zip(cells, np.bincount(codes), strict=True))
    )
    if merged := [f"{name!r} as {usual!r}" for name, usual in spelling.items() if name != usual]:
        sheet.notes.append(f"Read {listing(merged)}: they differ only in case.")
    known = {name.casefold(): name for name in sheet.known_classes}
    for name, usual in spelling.items():
        if usual not in sheet.known_classes:
            spelling[name] = known.get(usual.casefold(), usual)
    names = {*spelling.values(), *sheet.known_classes}
    check_mask_size(len(sheet.lines), len(names))
    against = negations.ruled_out(names)
    names = names - against.keys() | set(against.values())
    below = taxonomy.leaves(names)
    classes = in_order(names - below.keys())
    for meaning, words in ((against, "every class but one"), (below, "the classes below it")):
        if meaning:
            sheet.notes.append(f"A label such as {min(meaning)!r} stands for {words}.")
    _note_odd_names(sheet, classes)
    check_mask_size(len(cells), len(classes))
    place, masks = {n: j for j, n in enumerate(classes)}, np.zeros((len(cells), len(classes)), bool)
    for mask, cell in zip(masks, cells, strict=True):
        said = [spelling[name] for name in sets[cell]]
        named = [name for name in said if name not in against] or (classes if said else [])
        for value, group in ((True, named), (False, [against[n] for n in said if n in against])):
            mask[[place[leaf] for name in group for leaf in below.get(name, [name])]] = value
    return Named(classes, codes.reshape(len(columns), -1), masks)


def without_affix(columns: Sequence[str]) -> list[str]:
    """The classes that columns such as ``votes_cat`` or ``dog votes`` are named after."""
    prefix = re.match(r".*[ _:=]", os.path.commonprefix(list(columns)))
    for affix in (prefix and re.compile(f"^{re.escape(prefix[0])}"), CLASS_PREFIX, COUNT_AFFIX):
        if affix and all(map(affix.search, columns)):
            stripped = [affix.sub("", name, count=1) for name in columns]
            if all(stripped) and len(set(stripped)) == len(stripped):
                return stripped
    return list(columns)
