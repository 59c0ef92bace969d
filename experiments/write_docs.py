"""Fills the docs' tables and figures from the results in experiments/results.

    python experiments/write_docs.py

A page names a recipe and a table between two comments. A stored run counts if its configuration is
one of that recipe's, so a result goes out of the docs when a default changes under it.
"""

import contextlib
import dataclasses
import re
from pathlib import Path

from pljax._files import write_text
from pljax.reports.figures import figures_of, learning_curves
from pljax.reports.formats import as_markdown
from pljax.reports.pages import image_bytes
from pljax.reports.sections import Section, records_under, row_of
from pljax.reports.tables import tables_of
from pljax.runs.recipe import from_recipe
from pljax.runs.store import canonical

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(<!-- results: (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def section_of(recipe: str) -> Section:
    """The recipe's stored runs, and one empty run for each cell that has none."""
    records = records_under(ROOT / "experiments" / "results")
    results = {
        canonical(r["config"]): r["result"] for c in records for r in c["runs"] if r["result"]
    }
    with contextlib.chdir(ROOT):
        sweep = from_recipe(Path("experiments", f"{recipe}.toml"), {}, None)
    cells = {}
    for config in sweep.configs:
        run = {"config": config.to_json(), "result": results.get(canonical(config.to_json()))}
        cells.setdefault(dataclasses.replace(config, seed=0), []).append(run)
    runs = [run for each in cells.values() for run in [r for r in each if r["result"]] or each[:1]]
    return Section(sweep.title, sweep.marking, sweep.x_axis, runs)


def table(section: Section, name: str) -> str:
    """Rows with nothing run are named, not shown."""
    shown = next((each for each in tables_of(section) if each.name == name), None)
    rows = shown.rows if shown else {}
    run = {key: row for key, row in rows.items() if any(c.values or c.diverged for c in row)}
    if not run:
        return "Not run.\n"
    absent = {}
    for dataset, model, process in dict.fromkeys(map(row_of, section.runs)):
        if (dataset, model, process) not in run and name != "noise_rate":
            absent.setdefault(f"{dataset} {model}", []).append(process)
    listed = "; ".join(f"{block} ({', '.join(names)})" for block, names in absent.items())
    return as_markdown(dataclasses.replace(shown, rows=run)) + (
        f"\nNot run: {listed}.\n" * bool(listed)
    )


def figures(recipe: str, section: Section, write: bool) -> str:
    links = []
    for number, (caption, figure) in enumerate(figures_of(section), start=1):
        if write:
            (ROOT / f"docs/figures/{recipe}-{number}.png").write_bytes(image_bytes(figure, "png"))
        links.append(f"![{caption}](figures/{recipe}-{number}.png)\n")
    return "\n".join(links) or "Not run.\n"


def filled(page: str, write: bool = False) -> str:
    def block(match: re.Match) -> str:
        start, recipe, name, end = match.groups()
        section = section_of(recipe)
        body = figures(recipe, section, write) if name == "figures" else table(section, name)
        return f"{start}\n{body}\n{end}"

    return BLOCK.sub(block, page)


def main() -> None:
    for page in (ROOT / "docs").glob("*.md"):
        write_text(page, filled(page.read_text("utf-8"), write=True))
    curves = {"KMNIST, MLP, Case 1": {}}
    for run in section_of("average-losses").runs:
        loss = run["config"]["loss"]
        if row_of(run) == ("kmnist", "mlp", "case-1") and loss in ("mae", "cce") and run["result"]:
            curves["KMNIST, MLP, Case 1"].setdefault(loss, []).append(run)
    (ROOT / "docs/figures/overfitting.png").write_bytes(image_bytes(learning_curves(curves), "png"))


if __name__ == "__main__":
    main()
