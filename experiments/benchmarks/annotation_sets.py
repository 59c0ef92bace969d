"""The 60 sets of real votes with gold labels, for the scripts that fit and judge pljax on them."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

import pljax
from pljax import checking, fitting, tables


def _read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def with_classes(table, names):
    """As if ``--classes`` had declared these too, though no vote may name them."""
    named = np.array(table.classes)[table.candidates.any(0)]
    return dataclasses.replace(table, declared=list(dict.fromkeys(map(str, [*named, *names]))))


@dataclasses.dataclass(eq=False)
class VoteSet:
    """One set. Sets of one `family` share items or voters.

    Attributes:
      table: the votes alone, as `pljax.read` has them.
      gold: each row's true class by name, or "" where it is not known.
    """

    name: str
    kind: str
    family: str
    folder: Path
    table: tables.Table
    gold: np.ndarray

    @property
    def gold_rows(self):
        return np.flatnonzero(self.gold != "")

    @property
    def has_features(self):
        return (self.folder / "items.csv").exists()

    def with_features(self):
        """The table with its items' features, in the same order."""
        items = _read(self.folder / "items.csv")
        frame = _read(self.folder / "votes.csv").merge(items, on="item", how="left")
        roles = {"candidates": "label", "id": "item", "voter": "voter"}
        return pljax.read(frame, features=list(items.columns[1:]), **roles)

    def draw(self, count, seed):
        """Random rows to check, and the other rows with a gold label."""
        return np.split(np.random.default_rng(seed).permutation(self.gold_rows), [count])

    def on_gold_rows(self):
        """The set without its other rows, so that any row can be checked."""
        votes = _read(self.folder / "votes.csv")
        table = pljax.read(votes[votes.item.isin(np.array(self.table.ids)[self.gold_rows])])
        gold = pd.Series(self.gold, self.table.ids)[table.ids].to_numpy(str)
        return dataclasses.replace(self, table=with_classes(table, gold), gold=gold)

    def fit(self, tempering, checked=(), table=None):
        """The results of a fit, in which these random rows are checked."""
        table = table or self.table
        verified = []
        if len(checked):
            table = with_classes(table, self.gold[checked])
            ids = np.array(table.ids)[checked]
            verified.append(pd.DataFrame({"id": ids, "verified": self.gold[checked]}))
        answers = checking.read_answers(verified, table, random=bool(verified))
        survey = checking.survey(answers, checking.Ledger())
        options = fitting.Options(tempering=tempering)
        return fitting.fit_table(table, survey, options, fitting.Goal())


def load_sets(data_folder):
    folder = data_folder / "annotations"
    index = pd.read_csv(folder / "index.csv").query("kind != 'taxonomy'")
    sets = []
    for entry in index.itertuples():
        table = pljax.read(folder / entry.name / "votes.csv")
        truth = _read(folder / entry.name / "truth.csv").set_index("item").label
        gold = truth.reindex(table.ids, fill_value="").to_numpy(str)
        sets.append(VoteSet(entry.name, entry.kind, entry.family, folder / entry.name, table, gold))
    return sets
