"""Labels such as "not cat", which stand for every class that they do not rule out."""

import re

_NOT = re.compile(r"(?i)(?:not[ _:-]+|[!¬~] ?)(.+)")


def ruled_out(names: set[str]) -> dict[str, str]:
    """The class that each negation rules out. "not spam" beside "spam" is a class of its own."""
    negated = {name: match[1] for name in names if (match := _NOT.fullmatch(name))}
    plain = {name.casefold(): name for name in names - negated.keys()}
    known = {n: plain[x.casefold()] for n, x in negated.items() if x.casefold() in plain}
    if not plain or len(known) > len(negated) / 2 > 1:
        known = negated | known
    return known if len(known) > 1 and len({*plain.values(), *known.values()}) > 2 else {}
