"""False and missed leaks, proxies, weak slices and drift."""

from collections.abc import Iterator
from functools import partial

from benchmarks.validation.audits import Trial, found, population
from benchmarks.validation.populations import SETTINGS


def nothing_to_find(name: str, seed: int) -> Iterator[Trial]:
    audit = population(name, seed, sensitive=["group", "region"])
    searched = found(audit, None, "shortcuts") + found(audit, "true", "slices")
    yield "false alarm: leak, proxy or slice", any(item.verdict in ("suspect", "weak") for item in searched)


TRIALS = {name: partial(nothing_to_find, name) for name in SETTINGS}
