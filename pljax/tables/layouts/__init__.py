"""The ways in which people write annotations. Each module reads one into `Annotations`."""

from pljax.tables.layouts import counts, long, raters, rules, sets

LAYOUTS = {
    "sets": sets.read,
    "raters": raters.read,
    "counts": counts.read,
    "long": long.read,
    "rules": rules.read,
}
