"""The class names in a column's cells, as people and programs write them."""

import collections
import json
import re
from collections.abc import Iterable
from typing import Any

from pljax.tables._sheet import tidy

SEPARATOR = re.compile(r"[|;,\n\r]")
OTHER_JOINS = (r"\s*#\s*", r"\s*\+\s*", r"\s*&\s*", r"\s*/\s*", r"\s+or\s+", r"\s+")

_BRACKETS = re.compile(r"\[(.*)\]|\{(.*)\}|\((.*,.*)\)|c\((.*)\)|character\(0()\)", re.DOTALL)
_ITEM = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,;|]+))""")
_CURLY_QUOTES = str.maketrans("‘’“”", "''\"\"")
_RARE = 0.05


class NestedCell(ValueError):
    """A cell of JSON whose pieces are not class names."""


def _from_json(value: Any, cell: str) -> list[str]:
    if isinstance(value, dict) and [*map(type, value.values())] == [list]:
        (value,) = value.values()  # as in {"choices": [...]}
    if isinstance(value, dict) or any(isinstance(each, list | dict) for each in value):
        raise NestedCell(cell)
    return [str(each) for each in value if each is not None]


def _listed(cell: str, usual: bool) -> list[str] | None:
    """The items of ``['cat', 'dog']`` and its like. ``[x]`` is a name unless lists are `usual`."""
    if not (match := _BRACKETS.fullmatch(cell)) or re.search(r"[\])}]\s*[|;]", cell):
        return None
    try:
        return _from_json(json.loads(cell, parse_int=str, parse_float=str), cell)
    except (json.JSONDecodeError, RecursionError):
        inner = next(each for each in match.groups() if each is not None).translate(_CURLY_QUOTES)
    if re.search(r"""['"]\s*:""", inner):
        raise NestedCell(cell)
    if re.fullmatch(r"[-\d\s.]*", inner):
        return [number.removesuffix(".") for number in inner.split()]
    items = ["".join(groups) for groups in _ITEM.findall(inner)]
    return items if usual or items != [inner] else None


def _recurs(join: str, cells: list[str]) -> bool:
    """Whether a sign joins names: then those after it also stand first in other cells."""
    parts = [each for each in (re.split(join, cell) for cell in cells) if all(each)]
    first, later = {each[0] for each in parts}, {name for each in parts for name in each[1:]}
    return sum(len(each) > 1 for each in parts) > 1 and len(later & first) > 0.6 * len(later)


def _separator(cells: list[str]) -> str | None:
    """One for the whole column: the strongest that it has. A stray strong one does not count."""
    signs = [r"[|\n\r]", ";", ","]
    uses = [sum(bool(re.search(sign, cell)) for cell in cells) for sign in signs]
    if not any(uses):
        return next((join for join in OTHER_JOINS if _recurs(join, cells)), None)
    usual = next(index for index, count in enumerate(uses) if count > _RARE * max(uses))
    return "|".join(signs[: usual + 1])


def split_cells(cells: Iterable[str], known: Iterable[str] = ()) -> dict[str, list[str]]:
    """Each distinct cell's names.

    A name may hold a weaker separator than its column's, as in ``Doe, Jane|Roe, Ann``, unless its
    parts are all names too. `known` names stay whole.
    """
    cells, whole = list(cells), set(known)
    usual = 2 * sum(bool(_BRACKETS.fullmatch(cell)) for cell in cells) > len(cells)
    lists = {cell: items for cell in cells if (items := _listed(cell, usual)) is not None}
    whole.update(tidy(item) for items in lists.values() for item in items)
    plain = [cell for cell in cells if cell not in lists and tidy(cell) not in whole]
    separator = _separator(plain + ["|".join(whole)] * any(map(SEPARATOR.search, whole)))
    names = {cell: lists.get(cell, [cell]) for cell in cells}
    names |= {cell: re.split(separator, cell) for cell in plain if separator}
    names = {cell: [name for name in map(tidy, items) if name] for cell, items in names.items()}
    whole.update(name for items in names.values() for name in items)
    for cell in plain:
        names[cell] = [
            part for name in names[cell] for part in parts(name, SEPARATOR.pattern, whole)
        ]
    return names


def parts(name: str, separator: str, known: set[str]) -> list[str]:
    """The known names of which `name` consists, or else itself."""
    found = [part.strip() for part in re.split(separator, name)]
    return found if known.issuperset(found) else [name]


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as people would: 2 before 10, and regardless of case."""

    def key(name: str) -> tuple[list[str], str]:
        pieces = re.split(r"(\d+)", name.casefold())
        return [piece.zfill(30) if piece.isdigit() else piece for piece in pieces], name

    return sorted(names, key=key)


def spellings(sets: dict[str, list[str]], counts: dict[str, int]) -> dict[str, str]:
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
