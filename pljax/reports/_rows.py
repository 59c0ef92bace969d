"""A user's rows as the pages show them."""

import base64
import contextlib
import io
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pljax.errors import InputError, listing
from pljax.features import open_picture
from pljax.fitting import Results

if TYPE_CHECKING:
    from PIL.Image import Image


class ShownRow(NamedTuple):
    """`pictures` are data URLs. `texts` and `cells` go by their columns' names."""

    id: str
    pictures: list[str]
    texts: dict[str, str]
    cells: dict[str, str]


def _data_url(picture: "Image", side: int) -> str:
    picture.thumbnail((side, side))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _picture_of_array(pixels: np.ndarray) -> "Image":
    from PIL.Image import fromarray

    pixels = np.atleast_3d(pixels).astype(float)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    stretched = 255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    return fromarray(stretched.astype(np.uint8))


def _pictures(results: Results, row: int, side: int) -> list[str]:
    table = results.table
    if table.sheet is None and table.features.ndim > 2:
        return [_data_url(_picture_of_array(table.features[row]), side)]
    pictures = []
    for name in (name for name, kind in table.kinds.items() if kind == "picture"):
        with contextlib.suppress(InputError):  # the fit has warned of it
            pictures.append(_data_url(open_picture(table.features[name][row], side), side))
    return pictures


def shown_rows(results: Results, rows: np.ndarray, headers: list[str], side: int) -> list[ShownRow]:
    """With these of the user's columns, and with pictures of at most `side` pixels."""
    own = results.survey.answers.columns
    texts = {each: own.cells(each, rows) for each in headers if own.kind(each) == "text"}
    plain = [each for each in headers if own.kind(each) not in ("text", "picture")]
    cells = {each: own.cells(each, rows) for each in plain}
    return [
        ShownRow(
            id=results.table.ids[row],
            pictures=_pictures(results, row, side),
            texts={header: column[place] for header, column in texts.items()},
            cells={header: column[place] for header, column in cells.items()},
        )
        for place, row in enumerate(rows)
    ]


def annotations_in_words(results: Results, rows: np.ndarray) -> list[str]:
    """For each of these distinct rows, its set and its votes, counted."""
    parts: list[list[str]] = [[] for _ in rows]
    for source in results.table.annotations:
        source = source.take(rows)
        for part, named, count in zip(parts, source.candidates, source.counts, strict=True):
            order = [index for index in np.argsort(-count, kind="stable") if named[index]]
            if not order:
                continue
            if source.kind == "sets":
                part.append(f"Candidates: {listing(source.classes[index] for index in order)}")
            else:
                counted = (f"{source.classes[index]} ({count[index]:.3g})" for index in order)
                part.append(f"{'Rules' if source.kind == 'rules' else 'Votes'}: {listing(counted)}")
    return [". ".join(part) for part in parts]
