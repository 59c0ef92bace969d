"""A column of true labels."""

import re

import numpy as np

from pljax._limits import check_mask_size
from pljax.tables._cells import in_order, parts
from pljax.tables._sheet import Sheet, tidy
from pljax.tables._values import MISSING

WHOLE = r"-?(0|[1-9]\d*)"


def true_labels(sheet: Sheet, column: str, classes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Indices, or -1 for unknown, and the classes with those added that are never candidates."""
    text, classes = sheet.text(column), list(classes)
    place = {name.casefold(): index for index, name in enumerate(classes)}
    exact = {name: index for index, name in enumerate(classes)}
    for name, index in exact.items():
        if re.fullmatch(rf"{WHOLE}(\.0)?", name):
            place.setdefault(name[:-2] if "." in name else f"{name}.0", index)
    labels = {}
    for cell in in_order(text.unique()):
        name = tidy(cell)
        if name.casefold() not in place:
            if name.casefold() in MISSING:
                labels[cell] = -1
                continue
            if parts(
                name.casefold().strip("[]").replace("'", "").replace('"', ""), "[|;,]", set(place)
            )[1:]:
                several = "holds several true labels. pljax needs one per row, or an empty cell."
                raise sheet.fault(column, (text == cell).to_numpy(bool), several)
            place[name.casefold()] = len(classes)
            classes.append(name)
        labels[cell] = exact.get(name, place[name.casefold()])
    check_mask_size(len(text), len(classes))
    return text.map(labels).to_numpy(np.int64), classes
