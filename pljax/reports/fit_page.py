"""The page that ``pljax fit`` writes."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pljax.errors import listing
from pljax.reports.findings import FIGURE_NAMES, Findings
from pljax.reports.pages import COLOURS, embedded, image_bytes, plotting, render_page

_MOST_CLASSES, _MOST_ROWS = 30, 25
_CHART_SIZE = (4.6, 2.8)


def _sizes_chart(sizes: np.ndarray) -> Figure:
    figure = Figure(_CHART_SIZE)
    axes = figure.subplots()
    axes.bar(*np.unique(sizes, return_counts=True), color=COLOURS[0])
    axes.set(xlabel="candidates in the set", ylabel="rows")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def _curves(history: dict[str, list[float]], step: str) -> list[Figure]:
    charts = []
    quality = {"covering": "covering rate", "approximated": "approximated accuracy"}
    for label, lines in (("on held-out rows", quality), ("training loss", {"loss": ""})):
        if lines.keys() <= history.keys():
            charts.append(Figure(_CHART_SIZE))
            axes = charts[-1].subplots()
            for (name, legend), colour in zip(lines.items(), COLOURS, strict=False):
                axes.plot(np.arange(len(history[name])) + 1, history[name], colour, label=legend)
            axes.set(xlabel=step, ylabel=label)
            if lines is quality:
                axes.yaxis.set_major_formatter(PercentFormatter(1))
                axes.legend()
    return charts


def render(found: Findings) -> str:
    classifier, figures, sizes = found.classifier, found.figures(), found.candidates.sum(1)
    is_network = "loss" in classifier.history_
    with plotting():
        charts = [_sizes_chart(sizes[sizes > 0])]
        charts += _curves(classifier.history_, "epoch" if is_network else "round")
    images = [embedded(image_bytes(chart, "png")) for chart in charts]
    offered, alone = found.candidates.sum(0), found.candidates[sizes == 1].sum(0)
    resolved = np.bincount(found.resolved[sizes > 0], minlength=len(offered))
    together, shadowed = found.entangled()
    method = "noise-aware" if classifier.method == "auto" else classifier.method
    return render_page(
        "fit.html",
        title=f"Labels for {found.table.path.name}",
        listing=listing,
        reading=found.table.summary(),
        figures=figures,
        barely_learnt=figures.get("covering_rate", 1) <= figures.get("baseline_covering_rate", 0),
        learner=f"{classifier.model or 'mlp'}, with {method}"
        if is_network
        else "kernel regression",
        held_out=f"They come from {found.held_out.sum():,} rows that the model did not train on."
        if is_network
        else "Each row is predicted from all the others. That is a little optimistic, because "
        "the row has helped to resolve them.",
        single_share=(sizes == 1).sum() / (sizes > 0).sum(),
        sizes_chart=images[0],
        curves=images[1:],
        classes=[
            (found.classes[j], offered[j], alone[j], resolved[j])
            for j in np.argsort(-offered, kind="stable")[:_MOST_CLASSES]
        ],
        together=together[:_MOST_CLASSES],
        shadowed=shadowed[:_MOST_CLASSES],
        accuracies=[(FIGURE_NAMES[name], *each) for name, each in found.accuracies().items()],
        to_check=[
            {
                "id": found.table.ids[row],
                "candidates": found.classes[found.candidates[row]],
                "label": found.classes[found.resolved[row]],
                "probability": found.probability[row],
                "miss": found.miss[row],
                "doubtful": found.doubtful[row],
            }
            for row in found.to_check(_MOST_ROWS)
        ],
    )
