"""Whether causal figures cover the truth."""

from collections.abc import Iterator
from functools import partial

from benchmarks.validation.audits import Trial, found, population
from benchmarks.validation.populations import GRAPH, SETTINGS, truth


def covered(name: str, seed: int) -> Iterator[Trial]:
    audit = population(name, seed, graph=GRAPH, errors=[{"kind": "false_negative", "treatment": "t"}])
    known = truth(SETTINGS[name].intercept, SETTINGS[name].threshold)
    for item in found(audit, "true", "errors"):
        if (
            item.metric in ("false_negative_effect", "false_negative_effect_all_rows")
            and item.low is not None
        ):
            yield "covers: causal effects", item.low <= known[item.metric] <= item.high
    for model, monotone in (("true", True), ("other", False)):
        for item in found(audit, model, "lewis"):
            if item.feature == "t" and item.value is not None:
                true = known[monotone, int("above" in item.detail.better.stored()), item.metric]
                yield f"LEWIS contains: {'monotone' if monotone else 'other'}", item.low <= true <= item.high


TRIALS = {name: partial(covered, name) for name in SETTINGS}
