"""Choose the few people whom every local explanation follows."""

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
    """The first held-out row of each person under `explain`."""
    ids = loaded.ids.astype(str) if domain.explain else loaded.ids
    for wanted in domain.explain:
        if wanted not in ids:
            where = (
                f"{domain.id} is {wanted!r}" if domain.id else f"number is {wanted!r} (the study has no id)"
            )
            raise UserError(f"explain: there is no held-out row whose {where}. Correct it, or remove it.")
    return [int((ids == wanted).argmax()) for wanted in dict.fromkeys(domain.explain)]


def choose(loaded: Loaded, domain: Domain, task: Task, model: Model) -> list[tuple[Person, Case]]:
    dataset, test = loaded.dataset, loaded.dataset.test
    everything = np.column_stack([test.x, *(test.others[column.name] for column in dataset.others)])
    decisions = model.decisions if model.rule else None

    def facts(row: int, is_real: bool) -> dict[str, Any]:
        if not test.labelled[row]:
            return {}
        return task.facts(
            dataset.outcome, test.y[row], None if decisions is None else decisions[row], is_real
        )

    def real(role: str, row: int) -> tuple[Person, Case]:
        return _person(dataset, everything[row], str(loaded.ids[row]), role, **facts(row, True))

    if domain.explain:
        return [real("chosen", row) for row in requested_rows(loaded, domain)]
    chosen: list[tuple[Person, Case]] = []
    for role, rows, detail in _candidates(dataset, task, model, decisions):
        if domain.publish.rows:
            taken = {person.row for person, _ in chosen}
            fresh = [row for row in rows[: len(taken) + 1] if str(loaded.ids[row]) not in taken]
            chosen += [real(role, row) for row in fresh[:1]]
        elif len(rows) >= COMPOSITE_OF:
            if (values := _composite(dataset, model, everything, rows, role == "borderline")) is None:
                continue
            shared = {} if role == "borderline" else facts(rows[0], False)
            name = "-".join(filter(None, ("composite", role.replace("_", "-"), detail)))
            chosen.append(_person(dataset, values, name, role, composite_of=COMPOSITE_OF, **shared))
    return chosen


def predictions(model: Model, cases: tuple[Case, ...]) -> list[Finding]:
    """Each person's score, with any decision, which need not follow from it."""
    x = np.array([case.x for case in cases])
    decisions = model.decide(x) if model.rule else [None] * len(cases)
    return [
        Finding(metric="prediction", row=case.row, value=score, detail=Prediction(flagged=flagged))
        for case, score, flagged in zip(cases, model.predict(x), decisions, strict=True)
    ]


def _candidates(dataset: Dataset, task: Task, model: Model, decisions: np.ndarray | None) -> Iterator[Kind]:
    """For each kind, the place of one row a person: the most typical score first, or the nearest to the
    threshold."""
    scores, kinds = model.scores, task.kinds_of_case(dataset.test, model.scores, decisions)
    if decisions is not None and decisions.dtype == bool:
        favoured = task.favourable(decisions)
        kinds.append(Kind("borderline", decisions if favoured is None else ~favoured))
    for kind in kinds:
        if len(rows := np.flatnonzero(kind.rows)):
            aim = model.threshold if kind.role == "borderline" else np.median(scores[rows])
            rows = rows[np.argsort(np.abs(scores[rows] - aim), kind="stable")]
            rows = rows[np.sort(np.unique(dataset.test.people[rows], return_index=True)[1])]
            if kind.role == "borderline":
                rows = rows[: max(2 * COMPOSITE_OF, len(rows) // 10)]
            yield kind._replace(rows=rows[:MAX_POOL])


def _composite(
    dataset: Dataset, model: Model, everything: np.ndarray, rows: np.ndarray, borderline: bool
) -> np.ndarray | None:
    """Medians and modes around several anchors; one that the model treats as it treats its members wins.

    None where each would be a real row that few people share.
    """
    columns = dataset.features + dataset.others
    pool = everything[rows]
    is_category = np.array([column.is_category for column in columns], bool)
    ranks = pd.DataFrame(pool).rank(pct=True).fillna(-1).to_numpy()
    composites = []
    for anchor in ranks[:ANCHORS]:
        apart = np.abs(ranks - anchor)
        distance = np.where(is_category, 0.5 * (apart > 0), np.minimum(apart, 1)).sum(1)
        similar = pool[np.argsort(distance, kind="stable")[:COMPOSITE_OF]]
        composites.append(
            [typical(column, values) for column, values in zip(columns, similar.T, strict=True)]
        )
    candidates = np.array(composites)
    candidates = candidates[[not _is_someone(dataset, values) for values in candidates]]
    if model.scorer is None or not len(candidates):
        return next(iter(candidates), None)
    x = candidates[:, : len(dataset.features)]
    scores = model.predict(x)
    aim = model.threshold if borderline else model.scores[rows[0]]
    other_side = model.decide(x) != model.decisions[rows[0]] if model.rule else 0
    return candidates[(np.abs(scores - aim) + other_side * model.output.scale).argmin()]


def _is_someone(dataset: Dataset, values: np.ndarray) -> bool:
    """Whether the values, as they would be shown, are those of some people, but fewer than may be named."""
    people = []
    for rows in (dataset.train, dataset.validation, dataset.test):
        alike = np.arange(len(rows))
        for index, column in enumerate(dataset.features):
            if len(alike) and (not column.is_category or column.common):
                own = np.floor(rows.x[alike, index]) if column.kind == "date" else rows.x[alike, index]
                alike = alike[np.isclose(own, values[index], rtol=1e-7, atol=0, equal_nan=True)]
        people.append(rows.people[alike])
    return 0 < len(np.unique(np.concatenate(people))) < MIN_PEOPLE


def _person(
    dataset: Dataset, values: np.ndarray, row: str, role: str, **fields: object
) -> tuple[Person, Case]:
    features = len(dataset.features)
    shown = {column.name: column.cell(value) for column, value in zip(dataset.features, values, strict=False)}
    others = {
        column.name: float(value) for column, value in zip(dataset.others, values[features:], strict=True)
    }
    person = Person.model_validate({"row": row, "role": role, "values": shown, **fields})
    return person, Case(row, values[:features], others)
