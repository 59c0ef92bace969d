"""What checked rows show, and which rows to check next. Pure functions on arrays."""

from pljax.audit._acceptance import accepted_rows, lowest_expected, threshold_for_new_rows
from pljax.audit._classes import ClassFigures, class_figures, doubted_classes, joint_class_figures
from pljax.audit._intervals import (
    Interval,
    proportion_interval,
    weighted_proportion,
    wrong_labels_interval,
)
from pljax.audit._likeness import differ
from pljax.audit._planning import (
    Forecast,
    checks_needed,
    hoped_confidence,
    pick_unsure_rows,
    priorities,
)
from pljax.audit._sample import Draw, Sample, draw_rows, exposure_after, top_up

__all__: list[str] = []
