"""A user's file, once it is understood."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pljax.errors import InputError, listing
from pljax.tables._annotations import Annotations, all_candidates
from pljax.tables._classes import Declared
from pljax.tables._find import Found
from pljax.tables._sheet import Sheet


class Roles(NamedTuple):
    """The columns or variables that the user has named."""

    candidates: list[str] | None = None
    truth: str | None = None
    id: str | None = None
    features: list[str] | None = None
    sheet: str | None = None
    layout: str | None = None
    voter: str | None = None
    group: str | None = None
    encoding: str | None = None
    classes: Declared | None = None


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Table:
    """What `pljax.read` returns.

    Attributes:
      features: a DataFrame of typed columns, with `kinds`; or an array of rows.
      annotations: one for each source, over the same classes. Test rows have none.
      truth: int ``[rows]``, -1 where unknown.
      is_test: the rows that the file itself sets aside.
      ids: text, from the id column or else counted from 1.
      sources: for each role, the columns or variables that fill it.
      notes: what the user should know about the reading.
      notation: the decimal mark and the columns' units, which later files are held to.
      found: each layout, its columns, and why it was taken for that.
      declared: the classes of ``--classes``, if it was given.
      sheet: the rows as the file has them.
      groups: a number for each row, from ``--group``; -1 for none.
    """

    path: Path
    features: Any
    annotations: list[Annotations]
    found: list[Found]
    truth: np.ndarray
    is_test: np.ndarray
    ids: list[str]
    sources: dict[str, list[str]]
    notes: list[str]
    kinds: dict[str, str] = dataclasses.field(default_factory=dict)
    notation: dict[str, Any] = dataclasses.field(default_factory=dict)
    declared: list[str] = dataclasses.field(default_factory=list)
    sheet: Sheet | None = None
    groups: np.ndarray | None = None

    @functools.cached_property
    def candidates(self) -> np.ndarray:
        """Bool ``[rows, k]``: the classes that a set or a vote names."""
        return all_candidates(self.annotations)

    @property
    def classes(self) -> list[str]:
        return self.annotations[0].classes

    @property
    def voters(self) -> list[str]:
        return [name for each in self.annotations for name in each.voters]

    @property
    def labelled(self) -> np.ndarray:
        return self.candidates.sum(1) > 0

    def require_candidates(self) -> None:
        if self.labelled.any():
            return
        if self.sources["candidates"]:
            raise InputError(f"No row of {self.path} has a candidate. Fill in at least some.")
        name = self.sources["truth"][0]
        raise InputError(
            f"{self.path} is ordinary supervised data: {name!r} has one label per row, and there "
            f"are no candidate sets.\nPass --candidates {name} to use it as it is, --layout long "
            f"if each row is a vote, or simulate sets: pljax run --dataset {self.path} --case 1"
        )

    def summary(self) -> dict[str, Any]:
        """What ``inspect --json`` prints."""
        sizes = self.candidates.sum(1)[self.labelled]
        return {
            "rows": len(sizes),
            "features": int(np.prod(self.features.shape[1:])),
            "classes": len(self.classes),
            "mean_candidates": float(sizes.mean()),
            "unlabelled_rows": int((~self.labelled & ~self.is_test).sum()),
            "test_rows": int(self.is_test.sum()),
            "rows_with_truth": int((self.truth >= 0).sum()),
            "voters": len(self.voters) or None,
            "layout": "+".join(each.layout for each in self.found),
            "class_names": self.classes,
            "sources": self.sources,
            "notes": self.notes,
        }

    def reading(self) -> dict[str, Any]:
        """How later files are to be read. A model stores it."""
        columns = [{"name": name, "kind": kind} for name, kind in self.kinds.items()]
        return {
            "encoding": None if self.sheet is None else columns,
            "notation": self.notation,
            "shape": self.features.shape[1:],
            "id": next(iter(self.sources["id"]), None),
            "kinds": [each.kind for each in self.annotations],
            "annotations": [
                {"layout": each.layout, "columns": each.columns} for each in self.found
            ],
        }

    def described(self) -> list[tuple[str, str]]:
        """The reading in words, by topic."""
        summary, sources, voters = self.summary(), self.sources, self.voters
        rows = f"{summary['rows']:,} with candidates"
        for name, words in (("unlabelled_rows", "without"), ("test_rows", "for testing")):
            rows += f", {summary[name]:,} {words}" if summary[name] else ""
        mean = f"{summary['mean_candidates']:.2f} a row"
        known = f"{summary['rows_with_truth']:,} rows, from {listing(sources['truth'])}"
        features = f"{summary['features']:,}: {listing(sources['features'])}"
        return [
            ("rows", rows),
            ("features", features if summary["features"] else "none; the votes are only pooled"),
            ("classes", f"{summary['classes']:,}: {listing(self.classes)}"),
            ("candidates", f"{mean}, from {listing(sources['candidates'])}"),
            *(("layout", self._layout_in_words(each)) for each in self.found),
            *([("voters", f"{len(voters):,}: {listing(voters)}")] if voters else []),
            ("truth", f"{known}; never trained on" if sources["truth"] else "none"),
            ("id", listing(sources["id"]) or "none; rows are counted from 1"),
        ]

    def _layout_in_words(self, found: Found) -> str:
        layout = found.layout
        if len(self.found) > 1:
            layout += f" in {listing(found.columns, 4)}"
        return f"{layout}: {found.reason}" if found.reason else layout

    def __repr__(self) -> str:
        lines = [*self.described(), *(("note", note) for note in self.notes)]
        return "\n".join([str(self.path), *(f"  {topic:10}  {words}" for topic, words in lines)])
