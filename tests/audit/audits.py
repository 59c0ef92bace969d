"""Simulated audits."""

import numpy as np

from pljax import audit


def in_rounds(priority, counts, random, later=None):
    """The sample after each round, as pljax draws it. The priority may change to a `later` one."""
    draws = []
    unknown = np.ones(len(priority), bool)
    for count in counts:
        rates = audit.top_up(audit.Sample.of(draws, unknown).exposure, priority, unknown, count)
        drawn = np.zeros(len(priority), bool)
        drawn[audit.draw_rows(rates * unknown, count, random)] = True
        draws.append(audit.Draw(audit.exposure_after(rates, unknown, count), unknown, drawn))
        unknown = unknown & ~drawn
        priority = priority if later is None else later
        yield audit.Sample.of(draws, unknown)


def one_round(priority, count, random):
    return next(in_rounds(priority, [count], random))


def evenly_wrong(rows, share):
    """So that every first few rows have this share of wrong labels."""
    return np.diff(np.ceil(np.arange(rows + 1) * share)) > 0
