"""Recorded decisions of which a person has several, as in a log with a row for each stage of hiring.

A selection rate over such rows compares the lengths of the logs, and not how often people are selected.
"""

import numpy as np
import pandas as pd
from scipy import special

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import YES, fold
from auditfolio.experiments.data.selection.groups import rough_groups
from auditfolio.privacy_limits import MIN_PEOPLE

# The positive decision ends a person's log if under this share of the expected people get it twice.
SELDOM_TWICE = 0.2
# Rows and people give different answers if they differ by this factor in the ratio of two groups' rates.
DIFFERENT = 1.15


def earlier_stages(cells: Cells, people: np.ndarray, kept: np.ndarray, id_columns: list[str]) -> np.ndarray:
    """For each kept row, whether to leave it out because another row holds its person's decision.

    A person's decision is positive if any of their rows is. Raises UserError if the study does not say
    whether to count rows or people, and the answer matters. Rows are left out only under `decision_per:
    person`, which keeps each person's last positive row, or else their last row. Only the first model's
    recorded decisions are examined, and only in a study with no target.
    """
    domain = cells.domain
    model = domain.models[0]
    person = pd.factorize(people[kept])[0]
    drop_nothing = np.zeros(len(person), bool)
    has_repeats = person.max(initial=-1) + 1 < len(person)
    if domain.target.column or not model.decisions or domain.decision_per == "row" or not has_repeats:
        return drop_nothing
    values = cells.category(model.decisions)[kept]
    positive_labels = set(map(fold, model.positive_classes)) or YES
    is_positive = values.isin(
        [level for level in values.cat.categories if fold(level) in positive_labels]
    ).to_numpy()
    # Each person's last positive row, or else their last row.
    order = np.argsort(is_positive, kind="stable")
    is_earlier = np.empty(len(person), bool)
    is_earlier[order] = pd.Series(person[order]).duplicated(keep="last")
    if domain.decision_per == "person":
        return is_earlier
    groupings = (rough_groups(cells.typed(name)[kept]) for name in domain.sensitive)
    if _ends_the_log(person, is_positive) or any(
        _differs(groups, is_positive, ~is_earlier) for groups in groupings
    ):
        raise UserError(
            f"People have several rows, according to {' and '.join(id_columns)}, and counting rows would not "
            "give the share of people who are selected. If the rows are stages of one decision, set "
            "decision_per: person, which counts a person as selected if any of their rows is. If each row is "
            "a decision of its own, set decision_per: row."
        )
    return drop_nothing


def _ends_the_log(person: np.ndarray, is_positive: np.ndarray) -> bool:
    """Whether far fewer people get the positive decision twice than a binomial model would predict.

    It is False if fewer than MIN_PEOPLE are expected to get it twice.
    """
    rows = np.bincount(person)
    expected = special.bdtrc(1, rows[rows > 1], is_positive.mean()).sum()
    observed = (np.bincount(person, is_positive) > 1).sum()
    return bool(expected >= MIN_PEOPLE and observed < SELDOM_TWICE * expected)


def _differs(groups: np.ndarray, is_positive: np.ndarray, is_decisive: np.ndarray) -> bool:
    """Whether the ratios of the groups' selection rates differ by row and by person.

    `is_decisive` marks the one row that holds each person's decision. The ratios must differ by over the
    factor DIFFERENT. Only groups with MIN_PEOPLE selected people count, and it is False without two of those.
    """
    selected_people = np.bincount(groups, is_positive & is_decisive)
    is_large_enough = selected_people >= MIN_PEOPLE
    if is_large_enough.sum() < 2:
        return False
    by_row = np.bincount(groups, is_positive)[is_large_enough] / np.bincount(groups)[is_large_enough]
    by_person = selected_people[is_large_enough] / np.bincount(groups, is_decisive)[is_large_enough]
    distortion = by_row / by_person
    return bool(distortion.max() > DIFFERENT * distortion.min())
