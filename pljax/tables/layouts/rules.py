"""One column for each labelling rule, with -1 or nothing where it abstains."""

import dataclasses
import re

from pljax.tables._annotations import Annotations
from pljax.tables._sheet import Sheet
from pljax.tables.layouts import names, raters

NAME = re.compile(r"(lf|rule|heuristic|labell?ing_function|weak_label)(_\w+|\d+)|\w+_(lf|rule)")
ABSTENTIONS = ("-1", "-1.0", "-1,0", "abstain")


def read(sheet: Sheet, columns: list[str]) -> Annotations:
    found = raters.read(sheet, columns, {*names.SKIPS, *ABSTENTIONS})
    return dataclasses.replace(found, kind="rules")
