"""Several sources in one table: sets, people, models and rules, each in columns of its own."""

import dataclasses
import re

import numpy as np

from pljax.errors import InputError, listing
from pljax.tables._annotations import Annotations
from pljax.tables._cells import in_order
from pljax.tables._find import CANDIDATES, PERSON, Found, layout_of, named_like, names_in
from pljax.tables._sheet import Sheet
from pljax.tables.layouts import LAYOUTS, names, rules

_MODEL = (
    "llm|model|classifier|chatgpt|gpt|claude|gemini|gemma|llama|mistral|mixtral|qwen|deepseek|flan"
)
_VOTER = re.compile(rf"({PERSON}|{_MODEL})([_\d]\w*)?|\w+_({PERSON}|llm|model)")
_MOSTLY = 0.9


def _names_classes(sheet: Sheet, column: str, classes: list[str]) -> bool:
    """Whether most of a column's answers are among the classes."""
    known = {name.casefold() for name in classes}
    silent = names.SKIPS.union(rules.ABSTENTIONS)
    answers = [cell for cell in sheet.sample(column) if cell.lower() not in silent]
    members = names_in(sheet, column)
    fitting = [
        all(name.casefold() in known for name in members.get(cell, [cell])) for cell in answers
    ]
    return sum(fitting) > _MOSTLY * len(fitting)


def _merged(found: list[Found]) -> list[Found]:
    """One source for each layout, with sets first and rules last."""
    by_layout: dict[str, Found] = {}
    for each in found:
        first = by_layout.setdefault(each.layout, each._replace(columns=[]))
        first.columns.extend(each.columns)
    ordered = [by_layout[layout] for layout in LAYOUTS if layout in by_layout]
    return [each for each in ordered if each.columns]


def beside(sheet: Sheet, found: list[Found], free: list[str]) -> list[Found]:
    """Adds the free columns that are named like voters or rules, and name the same classes."""
    columns = [name for name in free if not any(name in each.columns for each in found)]
    like_rules = named_like(columns, rules.NAME)
    like_voters = [name for name in named_like(columns, _VOTER) if name not in like_rules]
    if not like_rules and not like_voters:
        return found
    # This reading only gives the classes. Its notes will come again.
    classes = shared_classes(read_sources(dataclasses.replace(sheet, notes=[]), found))
    voters = [name for name in like_voters if _names_classes(sheet, name, classes)]
    voting_rules = [name for name in like_rules if _names_classes(sheet, name, classes)]
    return _merged(
        [
            *found,
            Found("raters", voters, "they are named like people or models"),
            Found("rules", voting_rules, "they are named like rules"),
        ]
    )


def among(sheet: Sheet, columns: list[str]) -> list[Found]:
    """The sources among columns that are known to hold annotations."""
    sets = named_like(columns, CANDIDATES)
    like_rules = named_like(columns, rules.NAME)
    others = [name for name in columns if name not in sets + like_rules]
    if columns in (sets, like_rules, others):
        return [layout_of(sheet, columns)]
    found = [
        Found("sets", sets, "it is named like candidates"),
        Found("rules", like_rules, "they are named like rules"),
    ]
    if len(others) > 1:
        found.append(layout_of(sheet, others))
    elif others:
        abstains = sheet.sample(others[0]).isin(rules.ABSTENTIONS).any()
        found.append(Found("rules" if abstains else "raters", others, "it votes beside the others"))
    return _merged(found)


def _of_voters(annotations: Annotations, kind: str, wanted: np.ndarray) -> Annotations:
    votes = annotations.votes.take(wanted[annotations.votes.voter])
    votes = votes._replace(voter=(wanted.cumsum() - 1)[votes.voter])
    voters = [name for name, kept in zip(annotations.voters, wanted, strict=True) if kept]
    return dataclasses.replace(annotations.with_votes(votes), kind=kind, voters=voters)


def _with_rules_apart(annotations: Annotations) -> list[Annotations]:
    """With one row a vote, only a voter's name shows that it is a rule."""
    is_rule = np.isin(annotations.voters, named_like(annotations.voters, rules.NAME))
    if not is_rule.any():
        return [annotations]
    parts = {"voters": ~is_rule, "rules": is_rule}
    return [_of_voters(annotations, kind, own) for kind, own in parts.items() if own.any()]


def read_sources(sheet: Sheet, found: list[Found], rules_apart: bool = True) -> list[Annotations]:
    """Each source's annotations. Their classes may still differ."""
    sources = []
    for layout, columns, _ in found:
        annotations = LAYOUTS[layout](sheet, columns)
        if layout == "long" and rules_apart:
            sources += _with_rules_apart(annotations)
        else:
            sources.append(annotations)
    return sources


def shared_classes(sources: list[Annotations]) -> list[str]:
    """The classes of all the sources, which must have some in common."""
    first, *others = sources
    classes = {name.casefold(): name for name in first.classes}
    for other in others:
        own = {name.casefold(): name for name in other.classes}
        if own and classes and own.keys().isdisjoint(classes):
            raise InputError(
                f"The {other.kind} name {listing(other.classes)}, and the {first.kind} "
                f"{listing(first.classes)}. Write the classes alike."
            )
        classes = own | classes
    return in_order({*classes.values(), *first.classes}) if others else first.classes
