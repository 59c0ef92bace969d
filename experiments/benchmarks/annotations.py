"""`fit` on 60 sets of real votes, beside its peers. It prints the tables of docs/accuracy.md.

    pip install cleanlab crowd-kit
    python experiments/benchmarks/annotations.py [--no-peers] [--draws N] [DATA_FOLDER]

The tempering that judges a set is fitted without that set's family.
"""

import argparse
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import peer_votes
from annotation_sets import load_sets
from fit_tempering import fit_tempering, outcome_of
from threadpoolctl import threadpool_limits

CHECKS = 100
FEW_CHECKS = (5, 20, 50)
CHECKS_FOR_VOTERS = 200
LARGE = 400  # gold rows, for a set to be checked
MIDDLING = 80  # gold rows, for a set to count as under the majority
DRAWS_WITH_FEATURES = 3
PEERS = {
    "the majority": peer_votes.majority,
    "the best voter on the checks": peer_votes.best_voter,
    "Dawid-Skene": peer_votes.dawid_skene,
    "MACE": peer_votes.mace,
    "CROWDLAB": peer_votes.crowdlab,
}
TAKE_NO_CHECKS = ("the majority", "MACE")


def score(vote_set, results, rows):
    """pljax's figures: on these rows, and for the finished table."""
    right = results.classes[results.labels] == vote_set.gold
    accuracy = right[rows].mean()
    # Some sets have gold on a part of their rows. That part stands for the unchecked ones.
    checked = results.checks.checked.mean()
    finished = checked + (1 - checked) * accuracy
    low, high = results.figures["expected_accuracy_range"]
    return {
        "accuracy": accuracy,
        "off": abs(results.probability[rows].mean() - accuracy),
        "held": float(low <= round(finished, 12) <= high),
        "width": high - low,
    }


def voters_held(vote_set, results):
    """For each voter with a checked vote, whether the interval holds their accuracy on all gold."""
    (annotations,) = vote_set.table.annotations
    votes = annotations.votes
    gold = vote_set.gold[votes.row]
    judged = votes.weight * (gold != "")
    right = judged * (np.array(annotations.classes)[votes.label] == gold)
    accuracy = np.bincount(votes.voter, right) / np.bincount(votes.voter, judged).clip(1e-9)
    by_name = dict(zip(annotations.voters, accuracy, strict=True))
    measured = [each for each in results.voters if each.checked_votes]
    return [each.accuracy_low <= by_name[each.voter] <= each.accuracy_high for each in measured]


def own_records(vote_set, tempering, draws):
    _, plain = vote_set.fit(tempering)
    yield {"checks": 0, **score(vote_set, plain, vote_set.gold_rows)}
    if vote_set.has_features:
        table = vote_set.with_features()
        _, results = vote_set.fit(tempering, table=table)
        yield {"checks": 0, "features": True, **score(vote_set, results, vote_set.gold_rows)}
    if len(vote_set.gold_rows) < LARGE:
        return

    for draw in range(draws):
        for count in (*FEW_CHECKS, CHECKS, CHECKS_FOR_VOTERS):
            checked, others = vote_set.draw(count, draw)
            _, results = vote_set.fit(tempering, checked)
            record = {"checks": count, "draw": draw, **score(vote_set, results, others)}
            record["gain"] = record["accuracy"] - score(vote_set, plain, others)["accuracy"]
            yield record | {"voters held": np.mean(voters_held(vote_set, results))}
        if vote_set.has_features and draw < DRAWS_WITH_FEATURES:
            checked, others = vote_set.draw(CHECKS, draw)
            _, results = vote_set.fit(tempering, checked, table)
            record = {"checks": CHECKS, "draw": draw, "features": True}
            yield record | score(vote_set, results, others)


def peer_records(vote_set, name, draws):
    (annotations,) = vote_set.table.annotations
    truth = pd.Index(annotations.classes).get_indexer(vote_set.gold)

    def figures(scores, rows):
        accuracy = peer_votes.fair_accuracy(scores[rows], truth[rows])
        if name == "the best voter on the checks":
            return {"accuracy": accuracy}
        return {"accuracy": accuracy, "off": abs(scores[rows].max(1).mean() - accuracy)}

    unknown = np.full(len(truth), -1)
    if name != "the best voter on the checks":
        scores = PEERS[name](annotations, unknown)
        yield {"checks": 0, **figures(scores, vote_set.gold_rows)}
    for draw in range(draws if len(vote_set.gold_rows) >= LARGE else 0):
        checked, others = vote_set.draw(CHECKS, draw)
        if name not in TAKE_NO_CHECKS:
            known = unknown.copy()
            known[checked] = truth[checked]
            scores = PEERS[name](annotations, known)
        yield {"checks": CHECKS, "draw": draw, **figures(scores, others)}


def all_records(vote_set, tempering, draws, peers):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        by_method = {"pljax": list(own_records(vote_set, tempering, draws))}
        by_method |= {name: list(peer_records(vote_set, name, draws)) for name in peers}
    print(vote_set.name, file=sys.stderr)
    about = {"set": vote_set.name, "kind": vote_set.kind, "gold": len(vote_set.gold_rows)}
    return [
        {"method": method, "features": False, **about, **record}
        for method, records in by_method.items()
        for record in records
    ]


def print_table(title, shares, counts=None):
    cells = (100 * shares).map("{:.1f}".format).replace("nan", "–")
    cells = cells if counts is None else cells.join(counts.astype(str))
    print(f"\n{title}\n\n| | {' | '.join(cells.columns)} |\n|---|{'---:|' * cells.shape[1]}")
    for name, row in cells.iterrows():
        print(f"| {name} | {' | '.join(row)} |")


def by_method(records):
    figures = records.groupby("method", sort=False)[["accuracy", "off", "held", "width"]].mean()
    kinds = records.pivot_table("accuracy", "method", "kind")
    return figures[["accuracy"]].join(kinds).join(figures.drop(columns="accuracy"))


def report(records):
    alone = records[~records.features]
    own = alone[alone.method == "pljax"]
    plain = alone[alone.checks == 0]

    accuracy = plain[plain.gold >= MIDDLING].pivot_table("accuracy", "set", "method")
    under = (accuracy.sub(accuracy["the majority"], axis=0) < -0.02).sum().rename("sets under")
    print_table("No checks", by_method(plain), under)
    print_table(f"{CHECKS} random checks", by_method(alone[alone.checks == CHECKS]))

    checked = own[own.checks > 0]
    by_count = checked.groupby("checks")[["gain", "off", "held", "width", "voters held"]].mean()
    by_count["worst set's gain"] = checked.pivot_table("gain", "set", "checks").min()
    print_table("pljax, by the number of checks", by_count)

    rules = records[(records.kind == "rules") & (records.checks == 0)]
    rules = rules[rules.method.isin(["pljax", "the majority"])]
    names = rules.method.where(~rules.features, "pljax, with features")
    print_table("Rules", rules.pivot_table("accuracy", "set", names))

    keys = ["set", "checks", "draw"]
    with_features = records[records.features]
    without = own.merge(with_features[keys])
    both = pd.concat(
        [without.assign(inputs="votes alone"), with_features.assign(inputs="features")]
    )
    both["row"] = both.checks.astype(str) + " checks, " + both.inputs
    figures = both.groupby("row")[["accuracy", "off", "held"]].mean()
    print_table("The sets with features", figures, both.groupby("row").set.nunique().rename("sets"))


def held_out_temperings(sets):
    """By family, the one that is fitted to all other families."""
    outcomes = {each: outcome_of(each) for each in sets}
    return {
        family: fit_tempering([outcomes[each] for each in sets if each.family != family])
        for family in {each.family for each in sets}
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("PLJAX_DATA_DIR"))
    parser.add_argument("--draws", type=int, default=10, help="of the random checks, for each set")
    parser.add_argument("--no-peers", action="store_true", help="only the majority beside pljax")
    arguments = parser.parse_args()
    peers = ["the majority"] if arguments.no_peers else list(PEERS)

    sets = load_sets(arguments.folder)
    temperings = held_out_temperings(sets)
    with ProcessPoolExecutor() as workers:
        jobs = [
            workers.submit(all_records, each, temperings[each.family], arguments.draws, peers)
            for each in sets
        ]
        report(pd.DataFrame([record for job in jobs for record in job.result()]))


if __name__ == "__main__":
    main()
