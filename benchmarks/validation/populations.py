"""Simulated populations whose truth is known, because we hold their hidden causes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

GRAPH = ["z -> t", "z -> m", "t -> m", "t -> y", "m -> y", "x -> y"]
TRUTH_ROWS = 2_000_000


@dataclass(frozen=True)
class Setting:
    rows: int
    intercept: float = -1.4
    threshold: float = 0.5
    group_shares: tuple[float, ...] = (0.55, 0.45)
    rows_a_person: int = 1


SETTINGS = {
    "500 rows": Setting(500),
    "5,000 rows": Setting(5000),
    "50,000 rows": Setting(50_000),
    "rare outcome (4%), 5,000 rows": Setting(5000, intercept=-5, threshold=0.15),
    "two groups of 40 in 2,000 rows": Setting(2000, group_shares=(0.96, 0.02, 0.02)),
    "1,000 people with 5 rows each": Setting(5000, rows_a_person=5),
}


@dataclass(frozen=True)
class Risk:
    """The true chance of the outcome: calibrated, and blind to the groups. Or a model in which t can hurt."""

    intercept: float
    monotone: bool = True
    feature_names_in_ = ("z", "t", "m", "x", "w")

    def chance(self, rows: pd.DataFrame) -> np.ndarray:
        push = 0.8 if self.monotone else np.where(rows.w > -0.4, 1.5, -2.5)
        return np.asarray(
            expit(self.intercept + rows.x + push * rows.t + 0.6 * rows.z + 0.7 * rows.m - 0.5 * rows.w)
        )

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([1 - self.chance(rows), self.chance(rows)])


def _people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    z = rng.random(count) < 0.5
    t = rng.random(count) < 0.3 + 0.4 * z
    people = pd.DataFrame({"z": z * 1, "t": t * 1, "x": rng.normal(size=count), "w": rng.normal(size=count)})
    return _with_treatment(people.assign(luck=rng.random(count)), people.t)


def _with_treatment(people: pd.DataFrame, t: object) -> pd.DataFrame:
    people = people.assign(t=t)
    return people.assign(m=(people.luck < 0.2 + 0.5 * people.t + 0.1 * people.z) * 1)


def draw(setting: Setting, rng: np.random.Generator) -> pd.DataFrame:
    count = setting.rows // setting.rows_a_person
    groups = rng.choice(list("ABC")[: len(setting.group_shares)], count, p=setting.group_shares)
    people = _people(count, rng).assign(group=groups, region=rng.choice(["north", "south", "west"], count))
    table = people.assign(person=range(count), fate=rng.random(count)).loc[
        np.repeat(range(count), setting.rows_a_person)
    ]
    # Most of a person's rows share their fate, so their outcomes are far from independent.
    fate = np.where(rng.random(len(table)) < 0.7, table.fate, rng.random(len(table)))
    return (
        table.assign(y=fate < Risk(setting.intercept).chance(table))
        .drop(columns=["luck", "fate"])
        .reset_index(drop=True)
    )


@cache
def truth(intercept: float, threshold: float) -> dict[object, float]:
    rng, risk = np.random.default_rng(0), Risk(intercept)
    people = _people(TRUTH_ROWS, rng)
    chance, shuffled = risk.chance(people), risk.chance(people.assign(x=rng.permutation(people.x)))
    y, flagged = rng.random(len(people)) < chance, chance >= threshold
    worlds = [_with_treatment(people, t) for t in (0, 1)]
    missed = [(risk.chance(world) * (risk.chance(world) < threshold)).mean() for world in worlds]
    known: dict[object, float] = {
        "auc": roc_auc_score(y, chance),
        "selection_rate": flagged.mean(),
        "true_positive_rate": chance[flagged].sum() / chance.sum(),
        "precision": chance[flagged].mean(),
        "auc_drop": roc_auc_score(y, chance) - roc_auc_score(y, shuffled),
        "brier_rise": ((shuffled - chance) ** 2).mean(),
        "importance": (risk.chance(people.assign(t=1)) - risk.chance(people.assign(t=0))).mean() / 2**0.5,
        "false_negative_effect_all_rows": missed[1] - missed[0],
        "false_negative_effect": np.average(
            _missed(people, 1, risk, threshold) - _missed(people, 0, risk, threshold), weights=chance
        ),
    }
    # Rescoring keeps each person's outcome, and draws the mediator afresh.
    afresh = [_with_treatment(people.assign(luck=rng.random(len(people))), t) for t in (0, 1)]
    turned = (risk.chance(afresh[1]) >= threshold) * 1 - (risk.chance(afresh[0]) >= threshold)
    known["rescored", "false_negative_effect"] = -np.average(turned, weights=chance)
    known["rescored", "false_positive_effect"] = np.average(turned, weights=1 - chance)
    known["rescored", "false_negative_effect_all_rows"] = -np.mean(turned * chance)
    for monotone in (True, False):
        accepted = [Risk(intercept, monotone).chance(world) >= threshold for world in worlds]
        known |= {(monotone, *key): score for key, score in lewis_scores(accepted, people.t).items()}
    return known


def lewis_scores(accepted: list[np.ndarray], t: pd.Series) -> dict[tuple[int, str], float]:
    """By the better value and the score, from everyone's decisions with `t` at 0 and at 1."""
    scores = {}
    for better in (0, 1):
        decides, has_it = accepted[better] & ~accepted[1 - better], (t == better).to_numpy()
        scores[better, "necessity"] = decides[has_it & accepted[better]].mean()
        scores[better, "sufficiency"] = decides[~has_it & ~accepted[1 - better]].mean()
        scores[better, "necessity_and_sufficiency"] = decides.mean()
    return scores


def _missed(people: pd.DataFrame, t: int, risk: Risk, threshold: float) -> np.ndarray:
    """The chance of a false negative for a positive case with this background and treatment."""
    mediated = 0.2 + 0.5 * t + 0.1 * people.z.to_numpy()
    chances = np.array([risk.chance(people.assign(t=t, m=m)) for m in (0, 1)])
    weights = chances * [1 - mediated, mediated]
    return (weights * (chances < threshold)).sum(0) / weights.sum(0)
