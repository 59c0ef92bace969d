"""Tables, figures and pages. ``pljax report`` and `pljax.fit` are the way in."""

from pathlib import Path

from pljax.reports._check_page import check_page
from pljax.reports._fit_page import fit_page
from pljax.reports._fit_tables import fit_tables
from pljax.reports._verdict import notes, verdict

__all__: list[str] = []


def write_report(folder: Path) -> Path:
    """Writes a sweep's ``report.html``. A fit must not wait for its JAX and matplotlib."""
    from pljax.reports import sweep_report

    return sweep_report.write_report(folder)
