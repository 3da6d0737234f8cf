"""Choose the few example cases, real or composite, that every local explanation uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.context import Case
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.data.task import Kind, Task
from auditfolio.experiments.models.model import Model
from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF, MIN_PEOPLE
from auditfolio.results.artifacts import Person
from auditfolio.specs.details import Prediction
from auditfolio.study import Domain

ANCHORS = 25
MAX_POOL = 5000


def requested_rows(loaded: Loaded, domain: Domain) -> list[int]:
    """Return the index of the first held-out row of each person under `explain`.

    Raises UserError for an id that no held-out row has. The order is that of `explain`, without repeats. Ids
    are compared as text. The list is empty if `explain` is.
    """
    ids = loaded.ids.astype(str) if domain.explain else loaded.ids
    for wanted in domain.explain:
        if wanted not in ids:
            where = (
                f"{domain.id} is {wanted!r}" if domain.id else f"number is {wanted!r} (the study has no id)"
            )
            raise UserError(f"explain: there is no held-out row whose {where}. Correct it, or remove it.")
    return [int((ids == wanted).argmax()) for wanted in dict.fromkeys(domain.explain)]


def choose(loaded: Loaded, domain: Domain, task: Task, model: Model) -> list[tuple[Person, Case]]:
    """Return the cases to explain, each as a `Person` for the site and a `Case` for the analyses.

    These are the people under `explain`, or else one for each kind of case: a real row if the study publishes
    rows, and otherwise a composite of similar people. A kind is left out if it has no unused row, too few
    people for a composite, or no composite that keeps them private. Raises UserError if no held-out row has
    an id that is under `explain`.
    """
    dataset = loaded.dataset
    test = loaded.dataset.test
    all_values = np.column_stack([test.x, *(test.others[column.name] for column in dataset.others)])
    decisions = model.decisions if model.rule else None

    def facts(row: int, is_real: bool) -> dict[str, Any]:
        if not test.labelled[row]:
            return {}
        return task.facts(
            dataset.outcome, test.y[row], None if decisions is None else decisions[row], is_real
        )

    def real(role: str, row: int) -> tuple[Person, Case]:
        return _person(dataset, all_values[row], str(loaded.ids[row]), role, **facts(row, True))

    if domain.explain:
        return [real("chosen", row) for row in requested_rows(loaded, domain)]
    chosen: list[tuple[Person, Case]] = []
    for role, rows, detail in _candidates(dataset, task, model, decisions):
        if domain.publish.rows:
            taken = {person.row for person, _ in chosen}
            unused = [row for row in rows[: len(taken) + 1] if str(loaded.ids[row]) not in taken]
            chosen += [real(role, row) for row in unused[:1]]
        elif len(rows) >= COMPOSITE_OF:
            if (values := _composite(dataset, model, all_values, rows, role == "borderline")) is None:
                continue
            shared = {} if role == "borderline" else facts(rows[0], False)
            name = "-".join(filter(None, ("composite", role.replace("_", "-"), detail)))
            chosen.append(_person(dataset, values, name, role, composite_of=COMPOSITE_OF, **shared))
    return chosen


def predictions(model: Model, cases: tuple[Case, ...]) -> list[Finding]:
    """Return a finding with each case's score and any decision, which need not follow from the score.

    `cases` must not be empty, and the model must be able to score new rows.
    """
    x = np.array([case.x for case in cases])
    decisions = model.decide(x) if model.rule else [None] * len(cases)
    return [
        Finding(metric="prediction", row=case.row, value=score, detail=Prediction(flagged=flagged))
        for case, score, flagged in zip(cases, model.predict(x), decisions, strict=True)
    ]


def _candidates(dataset: Dataset, task: Task, model: Model, decisions: np.ndarray | None) -> Iterator[Kind]:
    """Yield each kind of case with the indices of its candidate rows, one per person.

    The rows nearest to the kind's median score come first or, for borderline cases, those nearest to the
    threshold. Empty kinds are skipped, and at most MAX_POOL rows are given. Binary decisions add a borderline
    kind: the nearest tenth (at least 2 * COMPOSITE_OF) of those with the unfavourable, or else the positive,
    decision.
    """
    scores = model.scores
    kinds = task.kinds_of_case(dataset.test, model.scores, decisions)
    if decisions is not None and decisions.dtype == bool:
        favoured = task.favourable(decisions)
        kinds.append(Kind("borderline", decisions if favoured is None else ~favoured))
    for kind in kinds:
        if len(rows := np.flatnonzero(kind.rows)):
            target_score = model.threshold if kind.role == "borderline" else np.median(scores[rows])
            rows = rows[np.argsort(np.abs(scores[rows] - target_score), kind="stable")]
            rows = rows[np.sort(np.unique(dataset.test.people[rows], return_index=True)[1])]
            if kind.role == "borderline":
                rows = rows[: max(2 * COMPOSITE_OF, len(rows) // 10)]
            yield kind._replace(rows=rows[:MAX_POOL])


def _composite(
    dataset: Dataset, model: Model, all_values: np.ndarray, rows: np.ndarray, borderline: bool
) -> np.ndarray | None:
    """Return a synthetic row that is typical of `rows`, or None if each candidate would reveal someone.

    A candidate holds the medians and modes of an anchor row's nearest neighbours. The one whose prediction
    best matches the kind of case is chosen. `all_values` is (held-out rows, features + other columns). A
    model that cannot score new rows gets the first safe candidate.
    """
    columns = dataset.features + dataset.others
    pool = all_values[rows]
    is_category = np.array([column.is_category for column in columns], bool)
    ranks = pd.DataFrame(pool).rank(pct=True).fillna(-1).to_numpy()
    composites = []
    for anchor in ranks[:ANCHORS]:
        differences = np.abs(ranks - anchor)
        distance = np.where(is_category, 0.5 * (differences > 0), np.minimum(differences, 1)).sum(1)
        similar = pool[np.argsort(distance, kind="stable")[:COMPOSITE_OF]]
        composites.append(
            [typical(column, values) for column, values in zip(columns, similar.T, strict=True)]
        )
    candidates = np.array(composites)
    candidates = candidates[[not _reveals_someone(dataset, values) for values in candidates]]
    if model.scorer is None or not len(candidates):
        return next(iter(candidates), None)
    x = candidates[:, : len(dataset.features)]
    scores = model.predict(x)
    target_score = model.threshold if borderline else model.scores[rows[0]]
    is_flipped = model.decide(x) != model.decisions[rows[0]] if model.rule else 0
    return candidates[(np.abs(scores - target_score) + is_flipped * model.output.scale).argmin()]


def _reveals_someone(dataset: Dataset, values: np.ndarray) -> bool:
    """Whether the values, as they would be shown, match at least one person but fewer than MIN_PEOPLE.

    People of all three splits count. Only features are compared, dates by the day, and a category with no
    common level is ignored.
    """
    people = []
    for rows in (dataset.train, dataset.validation, dataset.test):
        matches = np.arange(len(rows))
        for index, column in enumerate(dataset.features):
            if len(matches) and (not column.is_category or column.common):
                shown = np.floor(rows.x[matches, index]) if column.kind == "date" else rows.x[matches, index]
                matches = matches[np.isclose(shown, values[index], rtol=1e-7, atol=0, equal_nan=True)]
        people.append(rows.people[matches])
    return 0 < len(np.unique(np.concatenate(people))) < MIN_PEOPLE


def _person(
    dataset: Dataset, values: np.ndarray, row: str, role: str, **fields: object
) -> tuple[Person, Case]:
    """Return the `Person` and `Case` for `values`, which holds the features and then the other columns.

    The `Person` shows only the features, and takes any further `fields`. The `Case` holds both as numbers.
    """
    n_features = len(dataset.features)
    shown = {column.name: column.cell(value) for column, value in zip(dataset.features, values, strict=False)}
    others = {
        column.name: float(value) for column, value in zip(dataset.others, values[n_features:], strict=True)
    }
    person = Person.model_validate({"row": row, "role": role, "values": shown, **fields})
    return person, Case(row, values[:n_features], others)
