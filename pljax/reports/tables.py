"""A section's results as tables, with each paper's own marking."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import scipy.stats

from pljax.errors import listing
from pljax.methods import needs_truth
from pljax.reports.sections import RunRecord, Section, is_search, protocol_of, row_of
from pljax.runs import plench, published

SIGNIFICANCE = 0.05
_MARKINGS = {
    "paper": "Bold: the best, and those that a paired t-test at 5% cannot tell from it.",
    "slides": "Bold: the best. Underlined: the second. *: worse by a paired t-test at 5%.",
}


@dataclasses.dataclass
class Cell:
    """One setting's trials. `values` are in percent, by seed."""

    values: dict[int, float] = dataclasses.field(default_factory=dict)
    planned: int = 0
    missing: int = 0
    diverged: int = 0
    reference: float | None = None  # the published figure, or the true noise rate
    competes: bool = True
    protocol: dict[str, Any] = dataclasses.field(default_factory=dict)
    standard_error: bool = False  # stands in for the deviation, as in PLENCH
    p_value: float | None = None  # against the best of its row
    bold: bool = False
    underlined: bool = False
    starred: bool = False

    @property
    def mean(self) -> float | None:
        return float(np.mean(list(self.values.values()))) if self.values else None

    @property
    def deviation(self) -> float | None:
        values = list(self.values.values())
        if len(values) < 2:
            return None
        return float(
            scipy.stats.sem(values, ddof=0) if self.standard_error else np.std(values, ddof=1)
        )

    @property
    def difference(self) -> float | None:
        return None if self.mean is None or self.reference is None else self.mean - self.reference

    @property
    def text(self) -> str:
        if not self.values:
            return "diverged" if self.diverged else "not run" if self.missing else "–"
        return f"{self.mean:.2f}" + ("" if self.deviation is None else f" ± {self.deviation:.2f}")

    @property
    def remark(self) -> str:
        counts = {"diverged": self.diverged, "not run": self.missing} if self.values else {}
        return ", ".join(f"{n} of {self.planned} {words}" for words, n in counts.items() if n)

    @property
    def comparison(self) -> str:
        if self.reference is None:
            return ""
        difference = "" if self.difference is None else f", {self.difference:+.2f}"
        return f"({self.reference:.2f}{difference})"


@dataclasses.dataclass
class ResultTable:
    name: str
    title: str
    legend: str
    columns: list[str]
    rows: dict[tuple[str, str, str], list[Cell]]


def paired_p_value(first: Cell, second: Cell) -> float | None:
    """Over the seeds that both have; None with fewer than two, or across protocols."""
    seeds = sorted(first.values.keys() & second.values.keys())
    if len(seeds) < 2 or first.protocol != second.protocol:
        return None
    a, b = (np.array([cell.values[seed] for seed in seeds]) for cell in (first, second))
    if np.ptp(a - b) < 1e-9:
        return float(abs(a[0] - b[0]) < 1e-9)
    return float(scipy.stats.ttest_rel(a, b).pvalue)


def mark(cells: list[Cell], marking: str) -> None:
    ranked = sorted((c for c in cells if c.values and c.competes), key=lambda c: -(c.mean or 0))
    if len(ranked) < 2:
        return
    best = ranked[0]
    for cell in ranked:
        cell.p_value = None if cell is best else paired_p_value(best, cell)
        worse = cell.p_value is not None and cell.p_value < SIGNIFICANCE
        alike = marking == "paper" and cell.p_value is not None and not worse
        cell.bold = cell.mean == best.mean or alike
        cell.starred = marking == "slides" and worse
    if marking == "slides" and (rest := [cell for cell in ranked if not cell.bold]):
        rest[0].underlined = True


def headline(result: dict[str, Any], marking: str) -> float | None:
    """The test accuracy as that source reports it."""
    last = result["test_accuracy"]
    return result.get("test_accuracy_last_10", last) if marking == "slides" else last


def _cell(runs: list[RunRecord], name: str, marking: str) -> Cell:
    cell = Cell(planned=len(runs), competes=not any(needs_truth(r["config"]["loss"]) for r in runs))
    cell.protocol = protocol_of(runs[0]) if runs else {}
    results = [run["result"] for run in runs if run["result"]]
    cell.missing = len(runs) - len(results)
    cell.diverged = sum(result["status"] == "diverged" for result in results)
    for run in runs:
        if result := run["result"]:
            value = headline(result, marking) if name == "test_accuracy" else result.get(name)
            if value is not None:
                cell.values[run["config"]["seed"]] = 100 * value
    if name == "noise_rate":
        true = [result["true_noise_rate"] for result in results if "true_noise_rate" in result]
        cell.reference = 100 * float(np.mean(true)) if true and cell.values else None
    elif name.endswith("_accuracy") and runs and all(each["official_data"] for each in results):
        config = runs[0]["config"]
        figure = published.figure_for(config, name.removesuffix("_accuracy"))
        cell.reference = figure.mean if figure and published.follows_protocol(config) else None
    return cell


def _differences(columns: list[str], rows: dict[Any, list[Cell]]) -> str:
    """The settings in which columns differ beyond their methods and rates, in words."""
    differing: dict[str, dict[str, Any]] = {}
    for row in rows.values():
        present = {c: cell.protocol for c, cell in zip(columns, row, strict=True) if cell.planned}
        for name in next(iter(present.values()), ()):
            if len({str(each[name]) for each in present.values()}) > 1:
                differing.setdefault(name, {}).update(
                    {c: each[name] for c, each in present.items()}
                )

    def described(name: str, values: dict[str, Any]) -> str:
        groups = {str(v): [c for c in values if values[c] == v] for v in values.values()}
        return f"{name} is " + " and ".join(f"{v} for {listing(cs, 3)}" for v, cs in groups.items())

    words = "; ".join(described(*each) for each in differing.items())
    return words and f" The columns differ in protocol, and no test is made across that: {words}."


def _search_table(runs: list[RunRecord], criterion: str) -> ResultTable:
    """Each trial's test accuracy at the configuration and checkpoint that a criterion picks."""
    trials: dict[Any, list[RunRecord]] = {}
    for run in runs:
        checksum = "".join(run.get("sources", {}).values())
        own = str(protocol_of(run) | {"batch_size": checksum})
        trials.setdefault((row_of(run), run["config"]["loss"], own), []).append(run)
    cells: dict[Any, Cell] = {}
    for (row, loss, _), group in trials.items():
        while (row, loss) in cells:
            loss += "'"
        figure = published.plench_figures().get((Path(row[0]).stem.lower(), loss, criterion))
        cell = cells[row, loss] = Cell(planned=len(group), standard_error=True)
        cell.protocol = protocol_of(group[0]) | {"batch_size": None}
        cell.missing = sum(run["result"] is None for run in group)
        cell.reference = figure and figure.mean
        for seed in {run["config"]["seed"] for run in group}:
            results = [run["result"] for run in group if run["config"]["seed"] == seed]
            if all(results) and (value := plench.chosen(results, criterion)) is not None:
                cell.values[seed] = 100 * value
    columns = list(dict.fromkeys(loss for _, loss in cells))
    rows = {row: [cells.get((row, loss), Cell()) for loss in columns] for row, _ in cells}
    legend = (
        "In percent: mean ± standard error over the trials, under PLENCH's protocol. In brackets: "
        "its figure for a file of that name, and ours less it."
    )
    title = f"Test accuracy, chosen by {criterion.replace('-', ' ')}"
    return ResultTable(criterion, title, legend + _differences(columns, rows), columns, rows)


def _table(section: Section, name: str, title: str) -> ResultTable:
    labels, grouped = section.labels(), dict[Any, list[RunRecord]]()
    for run, label in zip(section.runs, labels, strict=True):
        grouped.setdefault((row_of(run), label), []).append(run)
    columns = list(dict.fromkeys(labels))
    rows = {
        row: [_cell(grouped.get((row, label), []), name, section.marking) for label in columns]
        for row in dict.fromkeys(map(row_of, section.runs))
    }
    cells = [cell for row in rows.values() for cell in row]
    trials = sorted({len(cell.values) for cell in cells} - {0})
    if name == "noise_rate":
        used = [j for j in range(len(columns)) if any(row[j].values for row in rows.values())]
        columns = [columns[j] for j in used]
        rows = {key: [row[j] for j in used] for key, row in rows.items()}
        return ResultTable(
            name,
            title,
            "In percent. In brackets: the true rate, and the difference.",
            columns,
            rows,
        )
    for row in rows.values():
        mark(row, section.marking)
    if trials and trials != [1]:
        legend = (
            f"In percent: mean ± standard deviation of {' or '.join(map(str, trials))} trials. "
        )
        legend += _MARKINGS[section.marking]
        if 1 in trials:
            legend += " A cell of one trial is not tested."
    else:
        legend = "In percent, from one trial: no deviation and no test."
        if any(cell.bold for cell in cells):
            legend += " Bold: the best."
        if any(cell.underlined for cell in cells):
            legend += " Underlined: the second."
    if any(cell.reference is not None for cell in cells):
        legend += " In brackets: the published figure, and ours less it."
    return ResultTable(name, title, legend + _differences(columns, rows), columns, rows)


def tables_of(section: Section) -> list[ResultTable]:
    if searched := list(filter(is_search, section.runs)):
        rest = dataclasses.replace(
            section, runs=[run for run in section.runs if not is_search(run)]
        )
        tables = [_search_table(searched, criterion) for criterion in plench.CRITERIA]
        return tables + (tables_of(rest) if rest.runs else [])
    titles = {"test_accuracy": "Test accuracy"}
    if section.marking == "slides":
        titles["test_accuracy"] += ", mean of the last 10 epochs"
    else:
        titles["train_accuracy"] = "Accuracy on the training inputs' true labels"
    results = [run["result"] for run in section.runs if run["result"]]
    measured = {name for result in results for name in result if result[name] is not None}
    if "test_covering" in measured:
        titles = {name: title for name, title in titles.items() if name in measured}
        titles["test_covering"] = "Test predictions among their candidates (covering rate)"
    if "selected_score" in measured:
        titles["selected_score"] = "Held-out score without true labels, at the chosen epoch"
    if "noise_rate" in measured:
        titles["noise_rate"] = "Estimated noise rate"
    return [_table(section, name, title) for name, title in titles.items()]
