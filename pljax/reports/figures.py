"""A section's results as figures."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pljax.reports.plotting import COLOURS, plotting
from pljax.reports.sections import RunRecord, Section, is_search, row_of
from pljax.reports.tables import headline
from pljax.runs import guarantee, process_names

_PANELS = 4
_STYLES = [{"color": colour, "ls": line} for line in ("-", "--") for colour in COLOURS]


def _grouped(pairs: Any) -> dict[Any, list[Any]]:
    groups: dict[Any, list[Any]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _means(points: Any) -> tuple[np.ndarray, np.ndarray]:
    groups = sorted(_grouped(points).items())
    return np.array([x for x, _ in groups]), np.array([np.mean(values) for _, values in groups])


def _mean_curve(runs: list[RunRecord], name: str) -> tuple[np.ndarray, np.ndarray]:
    curves = [run["result"]["history"].get(name, {"epochs": [], "values": []}) for run in runs]
    return _means(p for each in curves for p in zip(each["epochs"], each["values"], strict=True))


def _add_legend(figure: Figure, lines: dict[str, Any]) -> None:
    longest = max(map(len, lines))
    columns = max(1, int(figure.get_figwidth() * 11 / (longest + 7)))
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=min(columns, len(lines)))


def learning_curves(runs: dict[str, dict[str, list[RunRecord]]]) -> Figure:
    """Risk and test error, for runs by process and then by label."""
    labels = list(dict.fromkeys(label for each in runs.values() for label in each))
    styles, lines = dict(zip(labels, _STYLES, strict=False)), {}
    with plotting():
        figure = Figure((max(5.0, 3.0 * len(runs)), 5.2))
        panels = figure.subplots(2, len(runs), sharex=True, sharey="row", squeeze=False)
        for (risk, error), (process, by_label) in zip(panels.T, runs.items(), strict=True):
            for label in filter(styles.__contains__, by_label):
                (lines[label],) = risk.plot(*_mean_curve(by_label[label], "loss"), **styles[label])
                epochs, accuracy = _mean_curve(by_label[label], "test_accuracy")
                error.plot(epochs, 100 * (1 - accuracy), marker=".", ms=3, **styles[label])
            risk.set_title(process)
            error.set_xlabel("epoch")
        panels[0, 0].set_ylabel("training risk")
        panels[1, 0].set_ylabel("test error (%)")
        if len(labels) > len(styles):
            figure.suptitle(f"The first {len(styles)} of {len(labels)} settings")
        _add_legend(figure, lines)
    return figure


def _along(run: RunRecord, axis: str) -> tuple[str, float] | None:
    """The run's panel, and its place on the x-axis."""
    config = run["config"]
    if axis == "beta":
        beta = config["options"].get("beta")
        return None if beta is None else (config["process"], beta)
    if process_names.files_of(config["process"]):
        return None
    *base, (kind, rate) = process_names.parts(config["process"])
    return (
        (f"{process_names.named(base)}+{kind}", rate) if kind in ("noise", "complement") else None
    )


def _breaking_point(panel: str, classes: int) -> float | None:
    process = process_names.build(f"{panel}-0", classes)
    if process is None:
        return None
    return guarantee.breaking_points(process)[panel.endswith("complement")][2]


def _against(section: Section, runs: list[RunRecord]) -> Figure | None:
    axis = str(section.x_axis)
    placed = [(place, run) for run in runs if (place := _along(run, axis))]
    by_panel = _grouped((panel, (x, run)) for (panel, x), run in placed)
    if not by_panel:
        return None
    losses = dict.fromkeys(run["config"]["loss"] for run in runs)
    styles, lines = dict(zip(losses, itertools.cycle(_STYLES))), {}
    with plotting():
        figure = Figure((max(5.0, 4.2 * len(by_panel)), 3.8))
        panels = figure.subplots(1, len(by_panel), sharey=True, squeeze=False)[0]
        for axes, (panel, points) in zip(panels, by_panel.items(), strict=True):
            scored = (
                (run["config"]["loss"], (x, headline(run["result"], section.marking)))
                for x, run in points
            )
            for loss, values in _grouped(scored).items():
                xs, accuracy = _means(values)
                (lines[loss],) = axes.plot(xs, 100 * accuracy, marker="o", ms=4, **styles[loss])
            axes.set(title=panel, xlabel="β" if axis == "beta" else "noise rate")
            if axis == "beta":
                betas = sorted({x for x, _ in points})
                axes.set_xscale("symlog", linthresh=min(filter(None, betas), default=1))
                axes.set_xticks(betas, [f"{beta:g}" for beta in betas])
                axes.minorticks_off()
            elif point := _breaking_point(panel, points[0][1]["result"]["classes"]):
                lines["the theory's breaking point"] = axes.axvline(point, color="#666", ls=":")
        panels[0].set_ylabel("test accuracy (%)")
        _add_legend(figure, lines)
    return figure


def figures_of(section: Section) -> Iterator[tuple[str, Figure]]:
    """Captions and figures, from the runs that have finished."""
    finished = [
        (run, label)
        for run, label in zip(section.runs, section.labels(), strict=True)
        if run["result"] and run["result"]["test_accuracy"] is not None and not is_search(run)
    ]
    for (dataset, model), pairs in _grouped(
        (row_of(run)[:2], (run, label)) for run, label in finished
    ).items():
        if section.x_axis and (figure := _against(section, [run for run, _ in pairs])):
            yield f"Accuracy against {section.x_axis}: {dataset}, {model}", figure
        if section.x_axis == "noise":
            continue
        by_process = _grouped((row_of(run)[2], (label, run)) for run, label in pairs)
        names = list(by_process)
        for start in range(0, len(names), _PANELS):
            shown = {name: _grouped(by_process[name]) for name in names[start : start + _PANELS]}
            part = f", part {start // _PANELS + 1}" if len(names) > _PANELS else ""
            yield f"Learning curves: {dataset}, {model}{part}", learning_curves(shown)
