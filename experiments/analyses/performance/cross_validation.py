"""How well a model's inputs predict the outcome, for learners that never see the row that they score."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.withholding import withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import AUC
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import Rivals
from auditfolio.specs.settings import Settings

FOLDS = 5
MAX_ROWS = 8000
# With fewer of either outcome, no learner comes near a model that had its own training rows.
MIN_OF_EACH = 50
# An AUC below this is no boast.
MIN_AUC = 0.65
# A lead in AUC is suspect if it is surely over the first; or over the second, and surely halves the
# shortfall.
FAR, CLEAR = 0.08, 0.03
# Amounts are often ranked nearly perfectly, so there this lead will do, if it leaves a twentieth of the
# shortfall. An honest model with more rows can leave a fifth.
SLIGHT = 0.01
# A category with more levels is also tried as numbers, since codes often follow an order.
MANY_LEVELS = 30


def too_good(context: Context[Settings]) -> Iterator[Finding]:
    """Only a supplied model can have been fitted on the rows that judge it. Several classes are asked about
    the commonest, and an amount about being above its median."""
    dataset, model, everyone = context.dataset, context.model, context.disclosure.everyone
    if context.whole or not (model.card.supplied and model.card.has_scores):
        return
    rows, named = context.disclosure.judged, None
    if isinstance(model, Classifier):
        commonest = int(np.bincount(dataset.test.y[rows]).argmax())
        named = dataset.outcome.levels[commonest]
        dataset, (model,) = dataset.of_classes((commonest,)), model.outputs([(commonest,)])
    if lead := _lead(dataset, model, rows, context.rng()):
        is_released = everyone.auc if context.dataset.task == "binary" else everyone.by_score
        yield (lead if is_released else withheld(lead)).updated(group=named)


def _lead(dataset: Dataset, model: Model, judged: np.ndarray, rng: np.random.Generator) -> Finding | None:
    """The model's AUC less the best cross-validated one. A model that was fitted on these rows leads far."""
    rows = judged[np.sort(rng.permutation(len(judged))[:MAX_ROWS])]
    y, design, scores = dataset.test.y[rows], dataset.test.design[rows], model.scores[rows]
    learnt = y
    if dataset.is_amount:
        # Ranks keep more than the two sides do, and no extreme amount can mislead a learner.
        learnt, y = rankdata(y) / len(y), y > design.median(y)
    columns = [dataset.column(name) for name in model.inputs]
    # Our learners cannot read free text, so a model that does may honestly beat them.
    reads_text = any(
        len(column.common) < len(column.levels) / 2 > len(rows) / 8 and not column.is_private
        for column in columns
    )
    if not columns or reads_text or min(y.sum(), (~y).sum()) < MIN_OF_EACH:
        return None
    if (auc := intervals.auc(y, scores, design)).value < MIN_AUC:
        return None
    person = np.unique(design.people, return_inverse=True)[1]
    folds = (rng.permutation(person.max() + 1) % FOLDS)[person]
    boosted, linear = (learn(dataset, model, rows, learnt, folds) for learn in (_boosted, _linear))
    best = max(
        (boosted, linear, (boosted + linear) / 2),
        key=lambda rival: intervals.auc_influence(y, rival, design)[0],
    )
    lead = AUC.lead(y, scores, best, design)
    rival = auc.value - lead.value
    suspect = lead.low > FAR or (lead.low > CLEAR and 1 - auc.low < (1 - rival) / 2)
    suspect |= dataset.is_amount and lead.low > SLIGHT and 1 - auc.value < (1 - rival) / 20
    detail = Rivals(auc=auc.value, cross_validated_auc=rival)
    return lead.finding("auc_lead", verdict="suspect" if suspect else None, detail=detail)


def _boosted(
    dataset: Dataset, model: Model, rows: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    import lightgbm

    columns = [dataset.column(name) for name in model.inputs]
    names = [*model.inputs, *(column.name for column in columns if len(column.levels) > MANY_LEVELS)]
    x = np.column_stack([dataset.values(name)[rows] for name in names])
    settings = {
        "objective": "regression" if dataset.is_amount else "binary",
        "num_leaves": 12,
        "min_data_in_leaf": 10,
        "min_data_per_group": 10,
        "lambda_l2": 5,
        "num_threads": 1,
        "verbosity": -1,
        "deterministic": True,
        "force_col_wise": True,
    }
    table = lightgbm.Dataset(
        x,
        y,
        categorical_feature=[index for index, column in enumerate(columns) if column.is_category],
        params=settings,
    )
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
    stopping = lightgbm.early_stopping(20, verbose=False)
    fitted = lightgbm.cv(settings, table, 300, splits, callbacks=[stopping], return_cvbooster=True)[
        "cvbooster"
    ]
    chances = np.empty(len(y))
    for booster, (_, scored) in zip(fitted.boosters, splits, strict=True):  # type: ignore[union-attr]
        chances[scored] = booster.predict(x[scored], num_threads=1)
    return chances


def _linear(dataset: Dataset, model: Model, rows: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Ridge regression on the outcome, which ranks as well as a logistic one, and in closed form."""
    design = np.column_stack([np.ones(len(rows)), adjustment_matrix(dataset, list(model.inputs), rows)])
    y, chances = y.astype(float), np.empty(len(rows))
    gram, sums = design.T @ design + np.eye(design.shape[1]), (y - y.mean()) @ design
    for fold in range(FOLDS):
        own, outcomes = design[folds == fold], y[folds == fold] - y.mean()
        fitted = own @ np.linalg.solve(gram - own.T @ own, sums - outcomes @ own)
        chances[folds == fold] = expit(np.log(y.mean() / (1 - y.mean())) + fitted / y.var())
    return chances
