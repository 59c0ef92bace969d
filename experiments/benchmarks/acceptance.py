"""Whether accepted labels keep their promise, and how many there are. For docs/accuracy.md.

python experiments/benchmarks/acceptance.py votes|tables|flat|rare [--draws N] [DATA_FOLDER]
"""

import argparse
import bisect
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
from annotation_sets import load_sets, with_classes
from annotations import LARGE, held_out_temperings, print_table
from tables import REAL, SIMULATED, real_set
from threadpoolctl import threadpool_limits

import pljax
from pljax import audit, checking, fitting

PROMISES = (0.9, 0.95)
ROUND = 100
RARE = (0.02, 0.08)  # the true shares of the classes that count as rare


class Checker:
    """A person who knows the `truth`, and a folder that keeps the rounds."""

    def __init__(self, table, truth, options, promise):
        self.table = table
        self.truth = truth
        self.options = options
        self.goal = fitting.Goal(promise, ROUND)
        self.files = []
        self.ledger = checking.Ledger()

    def fit(self):
        answers = checking.read_answers(self.files, self.table, random=bool(self.files))
        survey = checking.survey(answers, self.ledger)
        self.classifier, self.results = fitting.fit_table(
            self.table, survey, self.options, self.goal
        )
        self.ledger = self.results.ledger
        return self

    def answer(self, rows, **columns):
        ids = np.array(self.table.ids)[rows]
        self.files.append(pd.DataFrame({"id": ids, "verified": self.truth[rows], **columns}))
        return self.fit()

    def plain_sample(self, count):
        """From the random numbers of pljax's rounds, so that luck cancels in the comparison."""
        left = np.ones(len(self.truth))
        for number in range(1, count // ROUND + 1):
            random = np.random.default_rng([self.options.seed, number])
            left[audit.draw_rows(left, ROUND, random)] = 0
        return self.answer(np.flatnonzero(left == 0))

    def next_round(self):
        """Only the random rows, so that a round costs what as many plain checks do."""
        offer = self.results.offer
        tags = np.array(offer.tags)[offer.random]
        return self.answer(offer.rows[offer.random], reason="random", draw=tags)

    def score(self):
        results = self.results
        right = results.classes[results.labels] == self.truth
        unchecked = ~results.checks.checked
        proven = results.accepted & unchecked
        low, high = results.figures["resolved_accuracy_interval"]
        return {
            "promise": f"{self.goal.accuracy:.0%}",
            "accepted": proven.sum() / unchecked.sum(),
            "any accepted": proven.any(),
            "broken": right[proven].sum() < self.goal.accuracy * proven.sum(),
            "interval held": low - 1e-9 <= right.mean() <= high + 1e-9,
        }

    def class_scores(self):
        """For each class that occurs, whether its intervals hold, and their widths."""
        results = self.results
        labels = results.classes[results.labels]
        for index, name in enumerate(results.classes):
            members = self.truth == name
            if not members.any():
                continue
            hits = (members & (labels == name)).sum()
            actual = (members.mean(), hits / max((labels == name).sum(), 1), hits / members.sum())
            scores = {"rare": RARE[0] <= members.mean() <= RARE[1]}
            for field, figure, value in zip(
                audit.ClassFigures._fields, results.class_figures, actual, strict=True
            ):
                _, low, high = figure[:, index]
                scores[f"{field} held"] = (
                    np.nan if np.isnan(low) else low - 1e-9 <= value <= high + 1e-9
                )
                scores[f"{field} width"] = high - low
            checked = results.checks.checked
            alone = exact_width(members[checked].sum(), checked.sum(), len(members))
            yield scores | {"checks alone": alone}


def exact_width(hits, sample, rows):
    """Of the hypergeometric interval for a share, from a plain sample alone."""
    counts = range(hits, rows - sample + hits + 1)
    law = scipy.stats.hypergeom
    low = bisect.bisect(counts, 0.025, key=lambda count: law.sf(hits - 1, rows, count, sample))
    high = bisect.bisect(counts, -0.025, key=lambda count: -law.cdf(hits, rows, count, sample))
    return (high - 1 - low) / rows


def three_rounds(checker):
    """After each round, its name and its scores. A promise once broken stays so."""
    checker.fit()
    ever = {"broken": False, "any accepted": False}
    for number in (1, 2, 3):
        scores = checker.next_round().score()
        ever = {name: ever[name] or scores[name] for name in ever}
        yield {"checks": f"{number} × {ROUND}", **scores, **ever}


def quietly(job, *arguments):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        return list(job(*arguments))


def gathered(job, cases):
    with ProcessPoolExecutor() as workers:
        jobs = [workers.submit(quietly, job, *case) for case in cases]
        return pd.DataFrame([record for each in jobs for record in each.result()])


def means(records, keys, columns):
    table = records.astype(dict.fromkeys(columns, float)).groupby(keys)[columns].mean()
    return table.set_axis([", ".join(map(str, np.atleast_1d(key))) for key in table.index])


def votes_job(vote_set, tempering, draw):
    options = fitting.Options(tempering=tempering, seed=draw)
    for promise in PROMISES:
        for count in (200, 300):
            checker = Checker(vote_set.table, vote_set.gold, options, promise).plain_sample(count)
            yield {"checks": f"{count} plain", "kind": vote_set.kind, **checker.score()}
            if promise == PROMISES[0]:
                yield from ({"checks": f"{count} plain"} | each for each in checker.class_scores())
        checker = Checker(vote_set.table, vote_set.gold, options, promise)
        yield from ({"kind": vote_set.kind} | each for each in three_rounds(checker))
        for scores in checker.class_scores():
            yield scores | {"checks": f"3 × {ROUND}", "checks alone": np.nan}


CLASS_COLUMNS = ["share held", "share width", "checks alone", "precision held", "recall held"]


def votes(folder, draws):
    sets = load_sets(folder)
    temperings = held_out_temperings(sets)
    large = [each.on_gold_rows() for each in sets if len(each.gold_rows) >= LARGE]
    cases = [(each, temperings[each.family], draw) for each in large for draw in range(draws)]
    records = gathered(votes_job, cases)

    tables = records.dropna(subset="promise")
    figures = means(tables, ["promise", "checks"], ["accepted", "broken", "interval held"])
    people = means(tables[tables.kind == "people"], ["promise", "checks"], ["accepted"])
    print_table("Acceptance", figures.assign(people=people.accepted))
    classes = records.dropna(subset="rare")
    both = pd.concat([classes.assign(which="all"), classes[classes.rare].assign(which="rare")])
    print_table("Classes", means(both, ["which", "checks"], CLASS_COLUMNS))


def tables_job(name, train, truth, test, labels, draw):
    promise = PROMISES[draw % len(PROMISES)]
    table = with_classes(pljax.read(train), truth)
    checker = Checker(table, truth, fitting.Options(seed=draw), promise)
    *_, last = three_rounds(checker)
    with warnings.catch_warnings(record=True, action="always") as caught:
        predicted = fitting.Fitted(checker.classifier, {}, {}).predict(test)
    accepted = predicted.accepted.to_numpy(bool)
    right = (predicted.label == labels)[accepted]
    yield last | {
        "table": name,
        "new rows accepted": accepted.mean(),
        "broken there": right.sum() < promise * len(right),
        "called different": any("differ" in str(each.message) for each in caught),
    }


def tables(folder, draws):
    """The draws take turns at the two promises."""
    cases = []
    for name in SIMULATED.split():
        train, truth, test = (
            pd.read_csv(folder / "tables" / name / f"{part}.csv")
            for part in ("train", "truth", "test")
        )
        parts = (truth.label.to_numpy(str), test.drop(columns="label"), test.label.to_numpy(str))
        cases += [(name, train, *parts, draw) for draw in range(draws)]
    for name in REAL:
        frame, sets, truth = real_set(folder, name)
        for draw in range(draws):
            order = np.random.default_rng(draw).permutation(len(frame))
            test, train = np.split(order, [len(order) // 5])
            rows = frame.iloc[train].assign(candidates=sets[train]).reset_index(drop=True)
            new = frame.iloc[test].reset_index(drop=True)
            cases.append((name, rows, truth[train], new, truth[test], draw))
    columns = ["accepted", "broken", "new rows accepted", "broken there", "called different"]
    print_table("Tables", means(gathered(tables_job, cases), ["table"], columns))


def flat_job(promise, draw):
    """Whatever the votes are, the majority is wrong a little more often than promised."""
    random = np.random.default_rng(draw)
    rows, classes = 3000, 4
    majority = random.integers(classes, size=rows)
    dissent = np.sort(random.integers(6, size=rows))
    others = (majority[:, None] + random.integers(1, classes, (rows, 13))) % classes
    seats = random.permuted(np.tile(np.arange(13), (rows, 1)), axis=1)
    names = np.array([*"abcd"])
    frame = pd.DataFrame(names[np.where(seats < dissent[:, None], others, majority[:, None])])
    wrong = np.diff(np.floor(np.arange(rows + 1) * 1.02 * (1 - promise))) > 0
    truth = names[(majority + wrong * random.integers(1, classes, rows)) % classes]
    table = pljax.read(frame.add_prefix("rater_"))
    yield from three_rounds(Checker(table, truth, fitting.Options(seed=draw), promise))


def flat(_, draws):
    records = gathered(flat_job, [(each, draw) for each in PROMISES for draw in range(draws)])
    print_table("Just under", means(records, ["promise", "checks"], ["any accepted", "broken"]))


def rare_job(draw):
    """Three models that raise false alarms together, on a class of 5%."""
    random = np.random.default_rng(draw)
    truth = np.where(random.random(3000) < 0.05, "spam", "ham")
    score = 2.2 * (truth == "spam") + random.normal(size=3000)
    alarms = score[:, None] + random.normal(0, 0.6, (3000, 3)) > 1.3
    table = pljax.read(pd.DataFrame(np.where(alarms, "spam", "ham")).add_prefix("model_"))
    options = fitting.Options(seed=draw)
    in_rounds = Checker(table, truth, options, 0.95)
    list(three_rounds(in_rounds))
    plain = Checker(table, truth, options, 0.95).plain_sample(3 * ROUND)
    for name, checker in ((f"3 × {ROUND}", in_rounds), (f"{3 * ROUND} plain", plain)):
        yield from ({"checks": name} | each for each in checker.class_scores() if each["rare"])


def rare(_, draws):
    records = gathered(rare_job, [(draw,) for draw in range(draws)])
    records["checks alone"] = records["checks alone"].where(records.checks.str.endswith("plain"))
    print_table("A class of 5%", means(records, ["checks"], [*CLASS_COLUMNS, "recall width"]))


def main():
    parts = {"votes": votes, "tables": tables, "flat": flat, "rare": rare}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("PLJAX_DATA_DIR"))
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder, arguments.draws)


if __name__ == "__main__":
    main()
