"""Paths such as "bird > owl", where one that stops at a parent stands for all leaves below it."""

import re

_STEPS = (r"\s*(?:->|>+|→|»)\s*", r"\s*::?\s*", r"\s*/\s*")


def leaves(names: set[str]) -> dict[str, list[str]]:
    """For each name that is no class itself, the classes that it stands for."""
    for step in _STEPS:
        paths = {name: tuple(re.split(step, name.casefold())) for name in sorted(names)}
        parents = {path[:depth] for path in paths.values() for depth in range(1, len(path))}
        roots = {path[0] for path in paths.values()}
        # In "cat/dog", dog is no child of cat.
        if parents.isdisjoint(paths.values()) or any(
            p[1:] and p[-1] in roots - {p[0]} for p in paths.values()
        ):
            continue
        classes = {path: name for name, path in paths.items() if path not in parents}
        return {
            name: [leaf for below, leaf in classes.items() if below[: len(path)] == path]
            for name, path in paths.items()
            if classes.get(path) != name
        }
    return {}
