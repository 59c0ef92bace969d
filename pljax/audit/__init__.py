"""What checked rows show, and which rows to check next. Pure functions on arrays."""

from pljax.audit._intervals import Interval, proportion_interval, wrong_labels_interval
from pljax.audit._sample import draw_random_rows, pick_unsure_rows

__all__: list[str] = []
