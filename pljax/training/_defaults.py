"""Applies the rules of ``defaults.toml``."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from pljax.augment import Augmentation
from pljax.methods import Method, Objective

EDITION = 2


@functools.cache
def _rules() -> list[dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("defaults.toml").read_text("utf-8"))["rules"]


def _holds(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, bool):
        return bool(value) == wanted
    return value in wanted if isinstance(wanted, list) else value == wanted


def with_defaults(start: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`start` as the rules change it. `given` stays, and "options" has those that rules set."""
    values, options = start | given, dict[str, Any]()
    for rule in _rules():
        if all(_holds(values.get(name), wanted) for name, wanted in rule["when"].items()):
            values |= rule["set"] | given
            options |= rule["set"].get("options", {})
    return values | {"options": options}


def recommended(method: Method | Objective, images: bool) -> dict[str, Any]:
    """For a network outside any paper's protocol: noise-aware's, whose augmentation is its own."""
    facts = {"protocol": "noise-aware", "edition": EDITION, "images": images}
    usual = with_defaults(facts | {"batch_size": 256, "cutout": 0}, {})
    plan = Augmentation(
        usual["shift"], usual["shift_rate"], cutout=usual["cutout"], mixup=usual["mixup"]
    )
    own = getattr(method, "posterior", None) is not None
    return usual | {"learning_rate": usual["lr"], "augmentation": plan if own else None}
