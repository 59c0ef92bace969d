"""A section's results as tables, with each paper's own marking."""

import dataclasses
from typing import Any

import numpy as np
import scipy.stats

from pljax.reports.sections import RunRecord, Section, row_of
from pljax.runs import published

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
    p_value: float | None = None  # against the best of its row
    bold: bool = False
    underlined: bool = False
    starred: bool = False

    @property
    def mean(self) -> float | None:
        return float(np.mean(list(self.values.values()))) if self.values else None

    @property
    def deviation(self) -> float | None:
        return float(np.std(list(self.values.values()), ddof=1)) if len(self.values) > 1 else None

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
    """Over the seeds that both have; None with fewer than two."""
    seeds = sorted(first.values.keys() & second.values.keys())
    if len(seeds) < 2:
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
    cell = Cell(planned=len(runs), competes=all(r["config"]["loss"] != "supervised" for r in runs))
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
    elif name != "selected_score" and runs and all(each["official_data"] for each in results):
        config = runs[0]["config"]
        figure = published.figure_for(config, name.removesuffix("_accuracy"))
        cell.reference = figure.mean if figure and published.follows_protocol(config) else None
    return cell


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
    else:
        legend = "In percent, from one trial: no deviation and no test."
        if any(cell.bold for cell in cells):
            legend += " Bold: the best."
    if any(cell.reference is not None for cell in cells):
        legend += " In brackets: the published figure, and ours less it."
    return ResultTable(name, title, legend, columns, rows)


def tables_of(section: Section) -> list[ResultTable]:
    titles = {"test_accuracy": "Test accuracy"}
    if section.marking == "slides":
        titles["test_accuracy"] += ", mean of the last 10 epochs"
    else:
        titles["train_accuracy"] = "Accuracy on the training inputs' true labels"
    measured = {name for run in section.runs for name in run["result"] or {}}
    if "selected_score" in measured:
        titles["selected_score"] = "Held-out score without true labels, at the chosen epoch"
    if "noise_rate" in measured:
        titles["noise_rate"] = "Estimated noise rate"
    return [_table(section, name, title) for name, title in titles.items()]
