"""Which column of a sheet is what: by the user's word, then by name, then by content."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pljax.errors import InputError, listing, unknown_name
from pljax.tables import _sources
from pljax.tables._annotations import Annotations, all_candidates
from pljax.tables._classes import declared_classes, over_declared
from pljax.tables._find import LABEL, PLAIN_LABEL, Found, find_columns, find_long, layout_of
from pljax.tables._sheet import ID, Sheet, simplified
from pljax.tables._table import Roles, Table
from pljax.tables._truth import true_labels
from pljax.tables._usable import features_of
from pljax.tables._values import names_pictures, unit_of
from pljax.tables.layouts import LAYOUTS, long

_SURE = "(true|gold|actual|correct|verified)"
_TRUTH = re.compile(
    rf"(\w+_)?((ground_?)?truth|({_SURE}|expected|reference)_?({LABEL}|answer)|gold_standard)|{_SURE}|y_?true|gt"
)


def _is_id(sheet: Sheet, name: str) -> bool:
    plain = simplified(name)
    if ID.fullmatch(plain) or name == sheet.index:
        return True
    named = re.fullmatch(r"id_.*|.*_(id|no|nr)", plain) or re.search("[a-z](Id|ID)$", name)
    return bool(named and 2 * sheet.columns[name].nunique() > len(sheet.lines))


def _named_roles(sheet: Sheet, roles: Roles) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for role in ("candidates", "truth", "id", "voter", "group", "features"):
        given = getattr(roles, role) or []
        named[role] = list(
            dict.fromkeys(map(sheet.require, [given] if isinstance(given, str) else given))
        )
    for role, other in (
        ("features", "candidates"),
        ("features", "truth"),
        ("truth", "candidates"),
        ("features", "id"),
    ):
        for name in set(named[role]) & set(named[other]):
            if not names_pictures(sheet, name):
                raise InputError(
                    f"{name!r} cannot be both the {role} and the {other}. Drop one flag."
                )
    return named


def _find(
    sheet: Sheet, roles: Roles, named: dict[str, list[str]], free: list[str], mixed: bool
) -> list[Found]:
    if roles.layout not in (None, *LAYOUTS):
        raise unknown_name("layout", roles.layout, LAYOUTS)
    if roles.voter and roles.layout not in (None, "long"):
        raise InputError("--voter is for a file with one row a vote. Drop it, or drop --layout.")
    insist = bool(roles.layout or roles.voter)
    if roles.layout in (None, "long") and (
        found := find_long(sheet, free + named["features"], named, insist)
    ):
        return [found]
    free = [name for name in free if not _is_id(sheet, name)]
    if not (columns := named["candidates"] or find_columns(sheet, free, roles.layout)):
        return []
    if roles.layout == "long":
        raise InputError("With one row a vote, --candidates names one column. Drop the others.")
    if roles.layout:
        return [Found(roles.layout, columns, "--layout says so")]
    if not mixed:
        return [layout_of(sheet, columns)]
    sources = _sources.among(sheet, columns)
    return sources if named["candidates"] else _sources.beside(sheet, sources, free)


def _over_one_list(
    sources: list[Annotations], declared: list[str], notes: list[str]
) -> list[Annotations]:
    """With the same classes for every source."""
    if declared:
        return [over_declared(each, declared, notes) for each in sources]
    classes = _sources.shared_classes(sources)
    return [each.over(classes) for each in sources]


def merged(sheet: Sheet, item: str) -> tuple[Sheet, list[str]]:
    """Each example's first filled cells, and the columns that differ among an example's votes."""
    example, varying = long.examples(sheet, item), []
    examples = sheet.take(np.unique(example, return_index=True)[1])
    for name, column in sheet.columns.items():
        codes, blank = pd.factorize(column)[0], (column.isna() | (column == "")).to_numpy(bool)
        order = np.argsort(blank, kind="stable")
        first = order[np.unique(example[order], return_index=True)[1]]
        examples.columns[name] = column.iloc[first].reset_index(drop=True)
        if ((codes != codes[first][example]) & ~blank).mean() > 0.01:
            varying.append(name)
    return examples, varying


def _read_truth(
    sheet: Sheet, name: str, said: Annotations, chosen: bool
) -> tuple[np.ndarray, Annotations] | None:
    labels, classes = true_labels(sheet, name, said.classes)
    if (
        not said.classes
        or not (labels >= 0).any()
        or (labels[labels >= 0] < len(said.classes)).any()
    ):
        return labels, said.over(classes)
    problem = f"{name!r} has none of the candidates' classes ({listing(said.classes)})."
    if chosen:
        raise InputError(f"{problem} Write both alike, or drop --truth.")
    sheet.notes.append(problem)
    return None


def _plain_labels(sheet: Sheet, free: list[str], classes: list[str]) -> list[str]:
    """Columns with a name such as "label", beside the annotations."""
    known = ["", *(name.casefold() for name in classes)]
    return [
        name
        for name in free
        if PLAIN_LABEL.fullmatch(plain := simplified(name))
        and (
            sheet.sample(name).str.lower().isin(known).mean() > 0.5
            if classes and plain not in ("label", "target", "class")
            else plain not in ("name", "names")
        )
    ]


def table_of(
    sheet: Sheet,
    roles: Roles,
    *,
    given: Annotations | None = None,
    reserved: Sequence[str] = (),
    mixed: bool = True,
) -> Table:
    """With `given` annotations, no column is taken for them. The others are as in `read`."""
    named = _named_roles(sheet, roles)
    taken = {*map(sheet.find, reserved), *(name for each in named.values() for name in each)}
    free = [name for name in sheet.columns if name not in taken]
    truth_like = [name for name in free if _TRUTH.fullmatch(simplified(name))]
    free = [name for name in free if name not in truth_like]
    sheet.known_classes = declared = declared_classes(roles.classes)
    found = [] if given else _find(sheet, roles, named, free, mixed)
    columns = [name for each in found for name in each.columns]
    free = [name for name in free if name not in columns]

    sources = [given or Annotations("sets", [], np.zeros((len(sheet.lines), 0), bool))]
    if found:
        sources = _over_one_list(_sources.read_sources(sheet, found), declared, sheet.notes)
    said = Annotations("sets", sources[0].classes, all_candidates(sources))

    identity = named["id"]
    if found and found[0].layout == "long":
        identity = [columns[1]]
        columns = [columns[0]]
        sheet, varying = merged(sheet, identity[0])
        if varying := [name for name in varying if name in free]:
            sheet.notes.append(
                f"Not used, since they differ among an example's votes: {listing(varying)}."
            )
        free = [name for name in free if name not in varying]
        sheet.columns = {name: each for name, each in sheet.columns.items() if name not in varying}
    id_like = sorted(
        (name for name in free if _is_id(sheet, name)), key=lambda n: n == sheet.index == "index"
    )
    truth_like += _plain_labels(sheet, free, said.classes)
    truth, labels = named["truth"] or truth_like[:1], np.full(len(sheet.lines), -1)
    if not (found or given or truth):
        raise InputError(
            f"Cannot tell which column of {sheet.path} holds the candidates. It has "
            f"{listing(map(repr, sheet.columns), 12)}.\nName one or several with --candidates."
        )
    if truth and (read := _read_truth(sheet, truth[0], said, bool(roles.truth))):
        labels, said = read
    else:
        truth = []
    # A picture's path may identify its row too.
    rest = [name for name in free if name not in id_like + truth_like]
    rest += [name for name in identity + id_like if names_pictures(sheet, name)]
    frame, kinds, unique = features_of(
        sheet, named["features"] or rest, said, chosen=bool(named["features"])
    )
    if not kinds and all(each.kind == "sets" for each in sources):
        why = [note for note in sheet.notes[-1:] if "not used" in note]
        raise InputError(
            f"{sheet.path} has no column left to learn from. Add measurements, categories or "
            f"text, name them with --features, or pass --layout raters if these are one voter's "
            f"labels. {''.join(why)}".strip()
        )
    identity = identity or (id_like + unique)[:1]
    if spare := [name for name in id_like + truth_like if name not in identity + truth]:
        sheet.notes.append(f"Not used, since they look like ids or labels: {listing(spare)}.")
    units = {name: unit_of(sheet, name) for name, kind in kinds.items() if kind == "number"}
    return Table(
        path=sheet.path,
        features=frame,
        annotations=[each.over(said.classes) for each in sources],
        declared=declared,
        truth=labels,
        ids=sheet.ids(next(iter(identity), None)),
        sources={
            "features": list(kinds),
            "candidates": columns,
            "truth": truth,
            "id": identity,
        },
        notes=sheet.notes,
        is_test=np.zeros(len(labels), bool),
        kinds=kinds,
        notation={
            "decimal_mark": sheet.decimal_mark,
            "units": {n: u for n, u in units.items() if u},
        },
        found=found,
        sheet=sheet,
        groups=pd.factorize(sheet.text(named["group"][0]).replace("", None))[0]
        if named["group"]
        else None,
    )
