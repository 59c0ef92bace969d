"""The docs' tables, as Markdown, from a section of stored runs."""

import dataclasses
from collections import Counter

from pljax.runs.defaults import stored_rates

from pljax.reports.formats import as_markdown
from pljax.reports.sections import Section, row_of
from pljax.reports.tables import Cell, tables_of

TOLERANCE = 2
MAY_BE_ABOVE = ("mae", "lw-sigmoid", "lw-ce")


def _markdown(header: list[str], rows: list[list[str]], names: int = 1) -> str:
    rule = ["---"] * names + ["---:"] * (len(header) - names)
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))


def results(section: Section, name: str) -> str:
    """Rows with nothing run are named, not shown."""
    shown = next((each for each in tables_of(section) if each.name == name), None)
    rows = shown.rows if shown else {}
    run = {key: row for key, row in rows.items() if any(c.values or c.diverged for c in row)}
    if not run:
        return "Not run.\n"
    every = dict.fromkeys(map(row_of, section.runs))
    absent = {}
    for dataset, model, process in every:
        if (dataset, model, process) not in run and name != "noise_rate":
            absent.setdefault((dataset, model), []).append(process)
    begun = {key[:2] for key in run}
    listed = ", ".join(
        " ".join(block) + f" ({', '.join(names)})" * (block in begun)
        for block, names in absent.items()
    )
    return as_markdown(dataclasses.replace(shown, rows=run)) + (
        f"\nNot run: {listed}.\n" * bool(listed)
    )


def _compared(section: Section) -> dict[tuple[tuple[str, str, str], str], Cell]:
    """The test accuracies that have a published figure, by row and column."""
    table = tables_of(section)[0]
    return {
        (row, column): cell
        for row, cells in table.rows.items()
        for column, cell in zip(table.columns, cells, strict=True)
        if cell.difference is not None
    }


def agrees(loss: str, difference: float) -> bool:
    return abs(difference) <= TOLERANCE or (difference > 0 and loss in MAY_BE_ABOVE)


def agreement(*sections: Section) -> str:
    """How many cells are near the published ones."""
    cells, agreeing = Counter(), Counter()
    for section in sections:
        for ((_, model, _), loss), cell in _compared(section).items():
            block = f"{section.title}, {model}"
            cells[block] += 1
            agreeing[block] += agrees(loss, cell.difference)
    cells["all"], agreeing["all"] = cells.total(), agreeing.total()
    rows = [[b, str(n), str(agreeing[b]), f"{agreeing[b] / n:.0%}"] for b, n in cells.items()]
    return _markdown(["table", "cells run", "that agree", "share"], rows)


def by_rates(section: Section) -> str:
    """A row for each learning rate and decay, and ours less the published figure in brackets."""
    groups = {}
    for run in section.runs:
        groups.setdefault((run["config"]["lr"], run["config"]["weight_decay"]), []).append(run)
    rows = {}
    for (lr, decay), runs in groups.items():
        for (row, loss), cell in _compared(dataclasses.replace(section, runs=runs)).items():
            text = f"{cell.text} ({cell.difference:+.2f})"
            rows.setdefault((" ".join(row), f"{lr:g}, {decay:g}"), {})[loss] = text
    places = list(dict.fromkeys(" ".join(row_of(run)) for run in section.runs))
    losses = list(dict.fromkeys(run["config"]["loss"] for run in section.runs))
    ordered = sorted(rows.items(), key=lambda item: places.index(item[0][0]))
    lines = [[*key, *(cells.get(loss, "") for loss in losses)] for key, cells in ordered]
    return _markdown(["cell", "rate, decay", *losses], lines, names=2)


def rates() -> str:
    """The default learning rates and decays."""
    stored = stored_rates()
    losses = list(stored["linear"])
    rows = [
        [model, *(f"{of[loss]['lr']:g}, {of[loss]['weight_decay']:g}" for loss in losses)]
        for model, of in stored.items()
    ]
    return _markdown(["model", *losses], rows)
