"""Experiments: a configuration in, a record out. `pljax.run` and `pljax.sweep` are the way in."""

from pljax.runs import guarantee, plench, process_names, published
from pljax.runs.config import RunConfig, check_used, expand, resolve
from pljax.runs.recipe import Sweep, from_flags, from_recipe
from pljax.runs.record import (
    RECORD_FILE,
    Record,
    edition_of,
    identity,
    read_record,
    results_table,
    selected_runs,
    sources_of,
)
from pljax.runs.result import RunResult
from pljax.runs.sweep import execute, preview
from pljax.runs.workload import Workload
from pljax.training import EDITION

__all__ = ["RunResult"]
