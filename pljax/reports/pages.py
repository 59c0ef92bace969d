"""What all pages and figures share."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from pljax import __version__

GENERATOR = '<meta name="generator" content="pljax'
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_STYLE: Any = {
    "text.parse_math": False,  # users' names are text, also with a $ in them
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@contextlib.contextmanager
def plotting() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def image_bytes(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with plotting():
        figure.savefig(buffer, format=kind, dpi=130)
    return buffer.getvalue()


def embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def render_page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pljax.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format}
    return environment.get_template(template).render(version=__version__, **values)
