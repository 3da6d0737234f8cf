"""Gini, KS, lift, calibration slope and intercept, the scores' distribution, and net benefit."""

import html

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from sklearn import metrics

from auditfolio.gates import Gate, evaluate
from support import CLASSES, analyse, command, grades, true_grades, write_study

SCORES = [{"name": "m", "scores": "s"}]
OF_CHANCES = ("calibration_slope", "calibration_intercept", "net_benefit")


def scored(n=3000, seed=0, slope=1, shift=0):
    """The true log-odds are `shift` plus `slope` times those of the score."""
    rng = np.random.default_rng(seed)
    x = rng.normal(-1, 1.2, n)
    return pd.DataFrame({"x": x, "s": expit(x), "y": (rng.random(n) < expit(shift + slope * x)) * 1})


def performance(table, models=SCORES, **settings):
    return analyse("performance", table, models=models, **settings)


def stock_ks(y, scores):
    return ks_2samp(scores[y == 1], scores[y == 0], method="asymp").statistic


def regressions(known, weights=None, **fitting):
    x, given = logit(known.s.to_numpy()), {"family": sm.families.Binomial(), "var_weights": weights}
    return {
        "calibration_slope": sm.GLM(known.y, sm.add_constant(x), **given).fit(**fitting),
        "calibration_intercept": sm.GLM(known.y, np.ones(len(x)), offset=x, **given).fit(**fitting),
    }


@pytest.mark.parametrize("is_survey", [False, True])
def test_figures_agree_with_other_libraries(is_survey):
    table, rng = scored(slope=0.7, shift=0.3), np.random.default_rng(1)
    table["w"] = rng.lognormal(0, 0.5, len(table)) * (1 + table.y) if is_survey else 1.0
    known = table[rng.random(len(table)) < (0.7 if is_survey else 1)]
    found = performance(table.assign(y=known.y), **({"weights": "w"} if is_survey else {}))
    y, s, w = known.y, known.s, known.w
    assert found.one("gini").value == pytest.approx(2 * metrics.roc_auc_score(y, s, sample_weight=w) - 1)
    false, caught, _ = metrics.roc_curve(y, s, sample_weight=w, drop_intermediate=False)
    assert 0 <= (caught - false).max() - found.one("ks").value < 0.015
    for metric, fit in regressions(known, w).items():
        assert found.one(metric).value == pytest.approx(fit.params.iloc[-1], abs=1e-6)
    positive = np.average(y, weights=w)
    gains = np.interp(np.linspace(0, 1, 11), positive * caught + (1 - positive) * false, caught)
    lifts = [found.one("lift", at=decile).value for decile in range(1, 11)]
    assert lifts == pytest.approx(10 * np.diff(gains), abs=0.05 if is_survey else 1e-6)
    assert len(found.where("net_benefit")) == len(found.where("positives_below")) == 19
    for point in found.where("net_benefit"):
        counts = metrics.confusion_matrix(y, s >= point.at, sample_weight=w, normalize="all")
        charged = np.array([-point.at / (1 - point.at), 1])
        assert point.value == pytest.approx(charged @ counts[:, 1])
        assert point.detail.treat_all == pytest.approx(charged @ counts.sum(1))
    for metric, side in (("positives_below", y == 1), ("negatives_below", y == 0)):
        for point in found.where(metric):
            assert point.value == pytest.approx(np.average(s[side] < point.at, weights=w[side]))
            assert point.at not in set(s)


def test_a_persons_rows_count_as_one_in_every_interval():
    once = scored(600).assign(person=range(600))
    table = pd.concat([once] * 4, ignore_index=True)
    single, repeated = (performance(rows, id="person") for rows in (once, table))
    for metric, fit in regressions(table, cov_type="cluster", cov_kwds={"groups": table.person}).items():
        assert repeated.one(metric).interval == pytest.approx(tuple(fit.conf_int().iloc[-1]), abs=0.002)
    for metric in ("gini", "ks", "lift", "positives_below", "net_benefit"):
        widths = [np.mean([np.ptp(item.interval) for item in of.where(metric)]) for of in (single, repeated)]
        assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_with_rating_grades_ks_is_exact_and_ties_are_shared():
    table = scored().assign(s=lambda frame: (frame.s * 4).clip(0, 3).astype(int) / 4 + 0.1)
    found = performance(table)
    assert found.one("ks").value == pytest.approx(stock_ks(table.y, table.s))
    smoothed = table.y.groupby(table.s).transform("mean")[table.s.sort_values(ascending=False).index]
    lifts = smoothed.to_numpy().reshape(10, -1).mean(1) / table.y.mean()
    assert [item.value for item in found.where("lift")] == pytest.approx(lifts)


def test_points_that_run_the_other_way_keep_their_scale_and_get_nothing_that_needs_chances():
    table = scored().assign(s=lambda frame: (600 - 50 * frame.x).round())
    found = performance(table, [SCORES[0] | {"threshold": 600, "higher_is": "negative"}])
    assert found.one("lift", at=1).low > 2 and not any(map(found.where, OF_CHANCES))
    assert found.one("ks").value == pytest.approx(stock_ks(table.y, table.s), abs=0.01)
    points = found.where("positives_below")
    assert [item.value for item in points] == pytest.approx(
        [(table.s[table.y == 1] < item.at).mean() for item in points]
    )


def test_decisions_alone_get_none():
    table = scored().assign(s=lambda frame: (frame.s > 0.5) * 1)
    found = performance(table, [{"name": "m", "decisions": "s"}])
    assert not any(map(found.where, ("gini", "ks", "lift", *OF_CHANCES)))


def test_where_the_declined_have_no_outcome_there_is_no_decision_curve():
    table = scored()
    found, booked = performance(table.assign(y=table.y.where(table.s < 0.5))), table[table.s < 0.5]
    assert found.one("ks").value == pytest.approx(stock_ks(booked.y, booked.s), abs=0.015)
    assert not found.where("net_benefit")


def test_each_class_has_them():
    table = grades()
    # With no ties, which the last digit of a chance could break.
    drawn = true_grades(table) * np.random.default_rng(0).uniform(0.99, 1, (len(table), 3))
    chances = pd.DataFrame(drawn / drawn.sum(1, keepdims=True), columns=["pA", "pB", "pC"])
    models = [{"name": "m", "scores": {name: f"p{name}" for name in "ABC"}}]
    found = performance(table.join(chances), models, target=CLASSES)
    for name in "ABC":
        y, s, own = (table.y == name) * 1, chances[f"p{name}"], found.where(output=name)
        assert own.one("gini").value == pytest.approx(2 * metrics.roc_auc_score(y, s) - 1)
        assert own.one("ks").value == pytest.approx(stock_ks(y, s), abs=0.02)
        assert all(map(own.where, ("lift", *OF_CHANCES)))


def test_noise_is_seldom_shown_to_separate():
    models = [SCORES[0] | {"threshold": 0.5}]
    assert sum(performance(scored(400, seed, slope=0), models).one("ks").low > 0 for seed in range(20)) <= 2


@pytest.mark.parametrize(("scores", "ks"), [(lambda y: 0.3, 0), (lambda y: 0.1 + 0.8 * y, 1)])
def test_one_score_or_a_perfect_one_has_no_slope(scores, ks):
    table = scored(400)
    found = performance(table.assign(s=scores(table.y)))
    assert found.one("calibration_slope").verdict == "not_applicable"
    assert found.one("ks").value == pytest.approx(ks)


def test_chances_of_0_and_1_leave_the_slope_finite():
    table = scored().assign(s=lambda frame: frame.s.round(1))
    assert table.s.min() == 0 and 0 < performance(table).one("calibration_slope").high < 1


def test_pages_show_them_and_say_which_way_the_chances_are_off(tmp_path):
    table = scored(slope=0.5, shift=0.5).assign(sex=["F", "M"] * 1500)
    write_study(tmp_path, table, models=SCORES, sensitive=["sex"], analyses=["performance", "fairness"])
    assert command("build", tmp_path) == 0

    def read(name):
        return html.unescape((tmp_path / "build/site" / name).read_text(encoding="utf-8"))

    page = read("results/d/performance.html")
    for shown in (page, read("report.html")):
        assert all(
            words in shown for words in ("Gini", "KS", "probabilities too extreme", "probabilities too low")
        )
    assert "Decision curve: m does clearly worse than treating all or treating none" in page
    assert "False negative rate" in read("results/d/fairness.html")


@pytest.mark.parametrize(
    ("slope", "shift", "flagged"),
    [(1, 0, None), (0.85, 0.2, None), (3, 2, "slope"), (0.4, -0.6, "slope"), (1, -1.5, "intercept")],
)
def test_only_probabilities_that_are_far_off_are_miscalibrated(slope, shift, flagged):
    found = performance(scored(slope=slope, shift=shift)).where(verdict="miscalibrated")
    assert [item.metric for item in found][:1] == ([f"calibration_{flagged}"] if flagged else [])


def test_rounding_probabilities_to_0_or_1_is_no_miscalibration():
    table = scored().assign(s=lambda frame: frame.s.round(1))
    assert not performance(table).where(verdict="miscalibrated")


@pytest.mark.parametrize(
    ("table", "status"),
    [
        (scored(2000), "passed"),
        (scored(200, slope=0.5, shift=-0.5), "undecided"),
        (scored(300, slope=1.35, shift=0.35), "undecided"),
        (scored(1000, shift=0.5), "undecided"),
        (scored(1000).assign(s=lambda frame: 0.25 + 0.3 * frame.y + frame.s / 100), "undecided"),
        (scored(2000, slope=0.4), "breached"),
    ],
    ids=["sound", "may be extreme", "may be cautious", "may be low", "no slope", "extreme"],
)
def test_a_gate_on_calibration_passes_only_within_the_margins(table, status):
    findings = [finding.flat() for finding in performance(table, publish={"exact": True})]
    gate = Gate(analysis="performance", verdict="miscalibrated")
    assert evaluate(gate, findings, {"d": {"performance": ["m"]}}).status == status
