"""What ``pljax report`` writes."""

import re
from pathlib import Path

from pljax._files import atomic_file, write_text
from pljax.errors import InputError
from pljax.fitting import GENERATOR
from pljax.reports import formats
from pljax.reports.figures import figures_of
from pljax.reports.pages import render_page
from pljax.reports.plotting import embedded, image_bytes
from pljax.reports.sections import records_under, sections_of
from pljax.reports.tables import tables_of

_FORMATS = {"md": formats.as_markdown, "tex": formats.as_latex, "csv": formats.as_csv}


def _check_ours(page: Path, folder: Path) -> None:
    ours = page.is_file() and GENERATOR.encode() in page.read_bytes()[:500]
    for path in (page, folder):
        if path.exists() and not ours:
            raise InputError(f"{path} exists, and is not part of a pljax report. Move it away.")


def write_report(folder: Path) -> Path:
    """Writes ``report.html``, with the tables and figures as files in ``report/``."""
    sections, page, parts = (
        sections_of(records_under(folder)),
        folder / "report.html",
        folder / "report",
    )
    _check_ours(page, parts)
    files: dict[str, bytes] = {}

    def add(title: str, suffix: str, content: bytes) -> None:
        stem = re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")[-120:]
        while f"{stem}.{suffix}" in files:
            stem += "_"
        files[f"{stem}.{suffix}"] = content

    shown = []
    for section in sections:
        tables, images = tables_of(section), []
        for table in tables:
            for suffix, render in _FORMATS.items():
                add(f"{section.title} {table.name}", suffix, render(table).encode())
        for caption, figure in figures_of(section):
            png = image_bytes(figure, "png")
            add(f"{section.title} {caption}", "png", png)
            add(f"{section.title} {caption}", "pdf", image_bytes(figure, "pdf"))
            images.append((caption, embedded(png)))
        shown.append((section, tables, images))
    add("tables", "tex", formats.latex_document([t for _, each, _ in shown for t in each]).encode())
    write_text(page, render_page("sweep.html", title="Results", sections=shown))
    parts.mkdir(exist_ok=True)
    for name, content in files.items():
        with atomic_file(parts / name) as file:
            file.write(content)
    return page
