import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.stability.series import Means, Rates, Shares
from auditfolio.experiments.analyses.stability.steps import steps
from auditfolio.experiments.data.design import Design
from support import AMOUNT, CLASSES, NO_OUTCOME, Rule, analyse, artifact, opened

QUARTERS = [f"{year}-Q{quarter}" for year in (2024, 2025) for quarter in range(1, 5)]
STUDY = {
    "time": {"column": "day", "every": "quarter"},
    "models": [{"name": "m", "scores": "score", "threshold": 0.5}],
}


def dated(n=4000, shift=0.0, seed=0):
    """Two years, with `x` higher by `shift` from 2025-Q2."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 731, n), "D")
    x = rng.normal(size=n) + shift * (day >= "2025-04-01")
    table = pd.DataFrame(
        {
            "day": day,
            "x": x,
            "job": rng.choice(list("abc"), n),
            "sex": rng.choice(list("FM"), n, p=[0.4, 0.6]),
        }
    )
    return table.assign(score=expit(1.5 * x - 1), y=(rng.random(n) < expit(1.5 * x - 1)) * 1)


def by_quarter(table):
    return {
        f"{period.year}-Q{period.quarter}": rows
        for period, rows in table.groupby(table.day.dt.to_period("Q"))
    }


def named(found, verdict="drifted"):
    return {(item.metric, item.feature, item.at) for item in found if item.verdict == verdict}


def plain_psi(expected, actual):
    expected, actual = expected / expected.sum(), actual / actual.sum()
    return stats.entropy(expected, actual) + stats.entropy(actual, expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_figures_match_independent_ones(weighted):
    table = dated(shift=0.6)
    table["w"] = np.random.default_rng(1).uniform(0.5, 2, len(table)) if weighted else 1.0
    table["tenth"] = pd.qcut(table.score, 10, labels=False)
    study = STUDY | {"weights": "w", "exclude": ["tenth"], "sensitive": ["sex"]}
    found, inputs = (analyse("stability", table, on_table=each, **study) for each in (False, True))
    quarters = by_quarter(table)
    for at, rows in quarters.items():
        flagged = rows.score >= 0.5
        female, male = (np.average(flagged[rows.sex == sex], weights=rows.w[rows.sex == sex]) for sex in "FM")
        job, tenth = (
            plain_psi(*(part.groupby(name).w.sum() for part in (quarters["2024-Q1"], rows)))
            for name in ("job", "tenth")
        )
        expected = {
            "selection_rate": np.average(flagged, weights=rows.w),
            "auc": roc_auc_score(rows.y, rows.score, sample_weight=rows.w),
            "bias": np.average(rows.score - rows.y, weights=rows.w),
            "outcome_rate": np.average(rows.y, weights=rows.w),
            "selection_gap": female - male,
            "score_psi": tenth,
        }
        assert {name: found.one(name, at=at).value for name in expected} == pytest.approx(expected)
        assert inputs.one("psi", feature="job", at=at).value == pytest.approx(job)
        # The same tenths, but for edges that are rounded so that they can be published.
        assert inputs.one("psi", feature="x", at=at).value == pytest.approx(tenth, abs=0.01)


def test_a_step_is_named_at_its_start_and_nowhere_else():
    table = dated(shift=0.6)
    found = [*analyse("stability", table, **STUDY), *analyse("stability", table, on_table=True, **STUDY)]
    assert named(found) == {
        ("selection_rate", None, "2025-Q2"),
        ("score_psi", None, "2025-Q2"),
        ("psi", "x", "2025-Q2"),
    }
    step = next(item.detail.step for item in found if item.metric == "selection_rate" and item.verdict)
    late = table.day >= "2025-04-01"
    assert (step.before, step.after) == pytest.approx(
        [(table.score[side] >= 0.5).mean() for side in (~late, late)]
    )
    assert (step.earlier, step.later) == (("2024-Q1", "2025-Q1"), ("2025-Q2", "2025-Q4"))


def with_training(shift, risk=lambda frame: expit(1.5 * frame.x - 1)):
    """The training table has no dates, and all of the held-out one is shifted."""
    train, held = dated(2000, seed=1).drop(columns=["day", "score"]), dated().drop(columns="score")
    held["x"] += shift
    study = {"model": Rule(risk, ["x"]), "threshold": 0.5, "test_data": held, "time": STUDY["time"]}
    found = [analyse("stability", train, on_table=each, **study) for each in (False, True)]
    return train, held, *found


def test_a_shift_from_the_training_rows_is_found_though_the_periods_are_alike():
    train, held, found, inputs = with_training(-0.8)
    assert named([*found, *inputs]) == {("psi", "x", "2024-Q1"), ("score_psi", None, "2024-Q1")}
    edges = [-np.inf, *train.x.quantile(np.arange(1, 10) / 10), np.inf]
    for at, rows in by_quarter(held).items():
        expected = plain_psi(*(np.histogram(part.x, edges)[0] for part in (train, rows)))
        for item in (inputs.one("psi", feature="x", at=at), found.one("score_psi", at=at)):
            assert item.value == pytest.approx(expected, abs=0.03)
            assert item.detail.baseline == "the training rows"
    assert [item.at for item in found.where("score_psi")] == QUARTERS


def test_training_rows_raise_no_false_alarm():
    train, _, found, inputs = with_training(0)
    assert not named([*found, *inputs])
    seen = train.set_index(train.x.round(9)).y

    def memorised(frame):
        return frame.x.round(9).map(seen).fillna(expit(1.5 * frame.x - 1)).to_numpy()

    found = with_training(0, memorised)[2]
    assert not named(found) and found.where("score_psi")[0].detail.baseline == "2024-Q1"


@pytest.mark.parametrize(
    ("split", "baseline"),
    [
        ({"split": {"random": True}}, "2024-Q1"),
        ({}, "the training rows"),
        ({"split": "day"}, "the training rows"),
    ],
)
def test_training_rows_from_the_same_periods_are_no_baseline(split, baseline):
    found = analyse("stability", dated().drop(columns="score"), on_table=True, time=STUDY["time"], **split)
    assert {item.detail.baseline for item in found.where("psi")} == {baseline}


def test_a_gap_and_the_errors_can_move_alone():
    table, rng = dated(8000), np.random.default_rng(1)
    late = table.day >= "2025-07-01"
    table.loc[late, "sex"] = np.where(rng.random(late.sum()) < 0.25 + 0.5 * table.score[late], "F", "M")
    table.loc[late, "y"] = rng.permutation(table.y[late])
    found = analyse("stability", table, sensitive=["sex"], **STUDY)
    assert named(found) == {("selection_gap", "sex", "2025-Q3"), ("auc", None, "2025-Q3")}


def test_small_periods_pass_the_usual_marks_by_chance_and_raise_no_alarm():
    found = analyse(
        "stability", dated(1200), on_table=True, **STUDY | {"time": {"column": "day", "every": "month"}}
    )
    assert max(item.value for item in found.where("psi")) > 0.25
    assert not named(found)


def test_a_search_that_could_miss_a_large_fall_in_the_auc_is_inconclusive():
    table = dated()
    assert analyse("stability", table, **STUDY).one("detectable_auc").verdict is None
    rare = table.assign(y=table.y * (table.index % 8 == 0))
    assert analyse("stability", rare, **STUDY).one("detectable_auc").verdict == "inconclusive"


def test_outcomes_that_are_not_all_in_are_not_judged():
    table = dated()
    # In the last quarter but one, only the bad news has arrived.
    table["y"] = table.y.mask((table.day >= "2025-10-01") | ((table.day >= "2025-07-01") & (table.y == 0)))
    found = analyse("stability", table, **STUDY)
    assert [item.at for item in found.where("bias")] == QUARTERS[:6]
    assert [item.at for item in found.where("selection_rate")] == QUARTERS
    assert not named(found)


def test_more_refusals_do_not_pass_for_outcomes_that_are_late():
    table = dated(shift=1)
    found = analyse("stability", table.assign(y=table.y.mask(table.score >= 0.5)), **STUDY)
    assert [item.at for item in found.where("bias")] == QUARTERS


def test_every_task():
    table = dated(shift=0.8)
    amounts = table.assign(score=table.x, y=table.x + 1.5 * (table.day >= "2025-10-01") + table.y)
    found = analyse(
        "stability", amounts, **STUDY | {"target": AMOUNT, "models": [{"name": "m", "scores": "score"}]}
    )
    last = by_quarter(amounts)["2025-Q4"]
    assert found.one("mae", at="2025-Q4").value == pytest.approx((last.score - last.y).abs().mean())
    assert {("mean_prediction", None, "2025-Q2"), ("mae", None, "2025-Q4")} <= named(found)

    picks = table.assign(pick=np.where(table.x > 0.5, "C", table.job.str.upper()), y=table.job.str.upper())
    found = analyse(
        "stability", picks, **STUDY | {"target": CLASSES, "models": [{"name": "m", "decisions": "pick"}]}
    )
    last = by_quarter(picks)["2025-Q4"]
    assert found.one("accuracy", at="2025-Q4").value == pytest.approx((last.pick == last.y).mean())
    assert found.one("selection_rate", output="C", verdict="drifted").at == "2025-Q2"

    found = analyse("stability", table.drop(columns="y"), **STUDY | {"target": NO_OUTCOME})
    assert {item.metric for item in found} == {"selection_rate", "score_psi", "detectable_change"}


def test_no_few_people_follow_by_subtraction():
    table = dated()
    table.loc[:2, "day"] = pd.NaT
    found = analyse("stability", table, **STUDY).where("selection_rate")
    assert len(table) - sum(item.n for item in found) >= 10
    assert found[-1].n == len(by_quarter(table)["2025-Q4"])

    # A group that is the last quarter, but for three people.
    table = dated()
    table["sex"] = np.where(table.day >= "2025-10-01", "F", "M")
    table.loc[table.index[table.sex == "M"][:3], "sex"] = "F"
    last = analyse("stability", table, sensitive=["sex"], **STUDY).one("selection_rate", at="2025-Q4")
    assert last.withheld or (table.sex == "F").sum() - last.n >= 10


@pytest.mark.parametrize(
    ("change", "time", "labels"),
    [
        (lambda day: day, "day", QUARTERS),
        (lambda day: day, {"column": "day", "every": "year"}, ["2024", "2025"]),
        (lambda day: day.dt.year, {"column": "day", "every": "year"}, ["2024", "2025"]),
        (lambda day: day.dt.to_period("Q").astype(str), "day", QUARTERS),
        (lambda day: day.dt.strftime("%Y-%m"), STUDY["time"], QUARTERS),
        (lambda day: day.mask(day.index < 2, pd.Timestamp("1970-03-01")), STUDY["time"], QUARTERS),
        (
            lambda day: day.mask(day.index < 15, pd.Timestamp("2026-01-02")),
            STUDY["time"],
            [*QUARTERS[:-1], "2025-Q4 to 2026-Q1"],
        ),
        (
            lambda day: day,
            {"column": "day", "every": "week"},
            [f"{year}-{month:02}" for year in (2024, 2025) for month in range(1, 13)],
        ),
    ],
)
def test_periods(change, time, labels):
    table = dated()
    found = analyse("stability", table.assign(day=change(table.day)), on_table=True, **STUDY | {"time": time})
    assert [item.at for item in found.where("rows")] == labels
    assert sum(item.value for item in found.where("rows")) == len(table)


def test_the_time_column():
    table = dated(600).drop(columns="score")
    assert "stability" not in opened(table).domain.due
    assert "day" not in opened(table, time="day", split="day").dataset.feature_names
    assert "day" not in opened(table, time="day").dataset.feature_names
    assert "day" in opened(table, time="day", features=["x", "day"]).dataset.feature_names
    for time, message in (("job", "must hold dates"), ("y", "is the target"), ("dya", "Did you mean 'day'")):
        with pytest.raises(UserError, match=message):
            opened(table, time=time)
    one = artifact("stability", dated().assign(day="2024-01-05"), **STUDY)
    assert one.status == "not_applicable" and "two periods" in one.reason


def test_the_test_of_shares_is_the_g_test():
    rng = np.random.default_rng(0)
    codes, periods = rng.integers(0, 4, 900), rng.integers(0, 2, 900)
    statistic, _ = Shares(codes, periods, Design(np.arange(900))).test_difference(*np.eye(2, dtype=bool))
    expected = stats.chi2_contingency(pd.crosstab(periods, codes), lambda_="log-likelihood")
    assert statistic == pytest.approx(expected.statistic)


def test_copies_of_a_person_add_no_evidence():
    rng = np.random.default_rng(0)
    values, periods, people = rng.normal(size=400), rng.integers(0, 2, 400), np.arange(400)
    once, often = (
        Means(*(np.repeat(each, times) for each in (values, periods)), Design(np.repeat(people, times)))
        for times in (1, 5)
    )
    assert often.test_difference(*np.eye(2, dtype=bool)) == pytest.approx(
        once.test_difference(*np.eye(2, dtype=bool))
    )


def of_rates(percents, least=0.03, rows=4000):
    hits = np.concatenate([np.arange(rows) < rows * percent / 100 for percent in percents])
    series = Rates(hits, np.repeat(np.arange(len(percents)), rows), Design(np.arange(len(hits))))
    return [(int(found.later[0]), found.verdict) for found in steps(series, 0.01, least)]


@given(st.lists(st.sampled_from([10, 30, 50]), min_size=2, max_size=10))
def test_every_clear_step_is_dated(percents):
    starts = [place for place in range(1, len(percents)) if percents[place] != percents[place - 1]]
    assert [start for start, _ in of_rates(percents, rows=500)] == starts


def test_a_spike_returns_and_slight_steps_add_up():
    assert of_rates([20, 20, 40, 20, 20]) == [(2, "drifted"), (3, "returned")]
    assert of_rates([20, 20, 26, 26, 32, 32], least=0.1) == [(2, "slight"), (4, "drifted")]


def test_a_constant_does_not_move():
    table = dated().assign(score=0.3, w=np.random.default_rng(0).uniform(0.5, 2, 4000))
    study = STUDY | {"target": AMOUNT, "models": [{"name": "m", "scores": "score"}], "weights": "w"}
    found = analyse("stability", table.assign(y=table.x), sensitive=["sex"], **study)
    assert not any(item.verdict for item in found)
