"""LIME: a linear model of the predictions around one person, with how well it fits."""

from functools import partial
from itertools import combinations

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.details import InState
from auditfolio.specs.settings import Settings

SAMPLES = 4000
SEEDS = 5
TOP = 3
POOR_FIT = 0.5


def run(context: Context[Settings]) -> Result:
    context.need_model()
    if not context.cases:
        raise NotApplicable("There are too few held-out rows to build a composite person from.")
    pool = context.sample(5000).x
    bins = [Bins.of(column, values) for column, values in zip(context.dataset.features, pool.T, strict=True)]
    findings: list[Finding] = []
    runs = np.arange(SEEDS)
    explained = [
        _explain(context, pool, bins, int(seed)) for seed in context.rng().integers(2**31, size=SEEDS)
    ]
    for case, results in zip(context.cases, zip(*explained, strict=True), strict=True):
        weights, fits = map(np.array, zip(*results, strict=True))
        for index, cut in enumerate(bins):
            state = cut.state(cut.codes(case.x[[index]])[0])
            weight = intervals.mean(weights[:, index], runs)
            findings.append(
                weight.finding("weight", row=case.row, feature=cut.column.name, detail=InState(state=state))
            )
        fidelity = intervals.mean(fits, runs).clipped(0, 1)
        findings.append(
            fidelity.finding("fidelity", row=case.row, verdict="poor" if fidelity.value < POOR_FIT else None)
        )
        tops = [set(np.argsort(-np.abs(line))[:TOP]) for line in weights]
        shared = np.mean([len(one & other) / len(one) for one, other in combinations(tops, 2)])
        findings.append(Finding(metric="stability", row=case.row, value=float(shared), n=SEEDS))
    return Result(findings)


def _explain(
    context: Context[Settings], pool: np.ndarray, bins: list[Bins], seed: int
) -> list[tuple[np.ndarray, float]]:
    """lime takes neither gaps nor text, so it draws states, and each state becomes a value seen in it."""

    def states_of(x: np.ndarray) -> np.ndarray:
        return np.column_stack([cut.codes(values) for cut, values in zip(bins, x.T, strict=True)])

    states, rng = states_of(pool), np.random.default_rng(seed)
    scored: dict[bytes, np.ndarray] = {}

    def predict(drawn: np.ndarray, own: float) -> np.ndarray:
        # The first row is the person. The rest depend only on the seed, so all people share their scores.
        if (key := drawn[1:].tobytes()) not in scored:
            x = np.empty(drawn[1:].shape)
            for index, wanted in enumerate(drawn[1:].T):
                by_state = np.argsort(states[:, index], kind="stable")
                first, end = (
                    np.searchsorted(states[by_state, index], wanted, side) for side in ("left", "right")
                )
                x[:, index] = pool[by_state[rng.integers(first, end)], index]
            scored[key] = context.model.predict(x)
        return np.append(own, scored[key])

    settings = {
        "categorical_features": range(len(bins)),
        "discretize_continuous": False,
        "feature_selection": "none",
    }
    explainer = LimeTabularExplainer(states, "regression", random_state=seed, **settings)
    people = np.array([case.x for case in context.cases])
    results = []
    for person, own in zip(states_of(people), context.model.predict(people), strict=True):
        explainer.random_state.seed(seed)
        explanation = explainer.explain_instance(
            person, partial(predict, own=own), num_features=len(bins), num_samples=SAMPLES
        )
        weights = dict(explanation.local_exp[1])
        results.append((np.array([weights[index] for index in range(len(bins))]), explanation.score))
    return results
