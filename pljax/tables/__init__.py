"""A user's file to rows, roles and annotations. `pljax.read` is the way in."""

from pljax.tables._annotations import (
    Annotations,
    Checks,
    Votes,
    all_candidates,
    joined_sets,
    labelled_rows,
)
from pljax.tables._matrix import read_matrix
from pljax.tables._read import NewRows, open_source, read, read_features, read_new, read_sets
from pljax.tables._sheet import Sheet, tidy
from pljax.tables._table import Roles, Table
from pljax.tables._values import MISSING

__all__ = ["Table"]
