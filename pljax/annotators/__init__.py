"""A model for each source of annotations: how they arise from the truth, and how far to trust them.

A new kind of source is one module with a `Source`, and one line in `SOURCES`.
"""

from pljax.annotators._rules import Rules
from pljax.annotators._sets import Sets
from pljax.annotators._source import Account, Belief, Opinions, Source, Trust, VoterRecord
from pljax.annotators._tempering import TEMPERING_FILE, Margins, Tempering, angle, panel_statistics
from pljax.annotators._voters import Voters

__all__: list[str] = []

# By `Annotations.kind`.
SOURCES: dict[str, type[Source]] = {
    "sets": Sets,
    "voters": Voters,
    "counts": Voters,
    "shares": Voters,
    "rules": Rules,
}
