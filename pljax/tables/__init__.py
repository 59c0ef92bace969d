"""A user's file to rows, roles, annotations and checks. `pljax.read` is the way in."""

from pljax.tables._annotations import Annotations, Checks, Votes, all_candidates, labelled_rows
from pljax.tables._checks import RANDOM, UNSURE, Verified, column_names, read_checks
from pljax.tables._matrix import read_matrix
from pljax.tables._read import NewRows, read, read_features, read_new, read_sets
from pljax.tables._sheet import Sheet
from pljax.tables._table import Roles, Table

__all__ = ["Table"]
