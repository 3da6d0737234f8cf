"""A reader who knows every row's groups and score, and who was set aside, solves for small groups."""

import functools
import html
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import rankdata

from auditfolio.experiments.engine.execution import jobs
from auditfolio.findings import CROSS, RARE, UNKNOWN, FlatFinding
from auditfolio.gates import Gate, evaluate
from support import AMOUNT, CLASSES, NO_OUTCOME, Found, analyse, command, flat, opened, published, write_study

SCORES = [{"name": "m", "scores": "score", "threshold": 0.5}]
ANALYSES = ["performance", "thresholds", "fairness", "slices"]
SEARCHES = 40
ERROR_RATES = ("true_positive_rate", "false_positive_rate", "false_negative_rate")


def small_groups(sums, people):
    """Sets of 1 to 9 people whose sum follows from these. Each search row-reduces on random pivots, which
    leaves sparse combinations in plain sight (Prange's information set decoding)."""
    if not sums:
        return set()
    atoms, atom_of = np.unique(np.array(sums, float), axis=1, return_inverse=True)
    basis, rng, found = linalg.orth(atoms.T, 1e-9).T, np.random.default_rng(0), set()
    for _ in range(SEARCHES):
        pivots = linalg.qr(basis * rng.lognormal(0, 2, basis.shape[1]), mode="r", pivoting=True)[1]
        supports = np.abs(np.linalg.solve(basis[:, pivots[: len(basis)]], basis)) > 1e-7
        groups = (frozenset(people[support[atom_of]].tolist()) for support in supports)
        found |= {group for group in groups if len(group) < 10}
    return found


class Reader:
    """Turns published figures into equations. Each is checked against the table, so none is misread."""

    def __init__(self, table):
        self.table, self.people, self.scores = table, pd.factorize(table.person)[0], table.score.to_numpy()
        self.y, self.flagged = (table.y == 1).to_numpy(), self.scores >= 0.5
        self.known, self.weights = table.y.notna().to_numpy(), np.array(table.get("w", np.ones(len(table))))
        self.everyone = np.ones(len(table), bool)
        self.log_odds = logit(self.scores.astype(float).clip(1e-6, 1 - 1e-6))
        self.outcomes, self.decisions = [], []
        self.labels = functools.cache(self._labels)
        self.turn = np.random.default_rng(0).permutation(self.people.max() + 1)[self.people]

    def exposed(self):
        return small_groups(self.outcomes, self.people) | small_groups(self.decisions, self.people)

    def outcome(self, coefficients, total):
        assert coefficients.astype(float) @ self.y == pytest.approx(total)
        self.outcomes.append(coefficients)

    def decision(self, coefficients, total):
        assert coefficients.astype(float) @ self.flagged == pytest.approx(total)
        self.decisions.append(coefficients)

    def _labels(self, feature):
        parts = [self.labels(name) for name in feature.split(CROSS)] if CROSS in feature else []
        labels = parts[0] + CROSS + parts[1] if parts else self.table[feature].replace("", UNKNOWN)
        named = (self.table.person.groupby(labels).transform("nunique") >= 10) & ~labels.str.contains(
            RARE, regex=False
        )
        return labels.where(named | (labels == UNKNOWN), RARE)

    def rows(self, finding, group=None, aside="set_aside"):
        group = group or finding.group
        rows = (self.labels(finding.feature) == group).to_numpy() if group else self.everyone
        count = getattr(finding, aside) or 0
        return rows & (self.turn > np.sort(self.turn[rows])[count - 1]) if count else rows

    def count(self, metric, rows, n):
        """Who has an outcome may be who was approved, so their number is taken as a sum of decisions."""
        known = rows & self.known
        if metric == "precision":
            self.decision(known, n)
        elif metric in ERROR_RATES:
            self.outcome(known, known.sum() - n if metric == "false_positive_rate" else n)
        if metric in ("base_rate", *ERROR_RATES):
            assert metric != "base_rate" or n == known.sum()
            self.decisions.append(rows)

    def rate(self, metric, rows, value, n):
        """The reader is also given the weight of the rows that a rate is among."""
        self.count(metric, rows, n)
        y, flagged, value = self.y, self.flagged, value or 0
        weights = self.weights * rows * (self.known | (metric in ("selection_rate", "scoring_rate")))
        if metric == "base_rate":
            self.outcome(weights, value * weights.sum())
        elif metric == "selection_rate":
            self.decision(weights, value * weights.sum())
        elif metric == "scoring_rate":
            # The median may be the threshold.
            self.decisions.append(weights)
        elif metric == "precision":
            self.outcome(weights * flagged, value * weights @ flagged)
            self.decision(weights * y, value * weights @ flagged)
        elif metric in ERROR_RATES:
            side = ~y if metric == "false_positive_rate" else y
            hits = (1 - value if metric == "false_negative_rate" else value) * weights @ side
            self.decision(weights * side, hits)
            self.outcome(weights * flagged, hits if side is y else weights @ flagged - hits)
        elif metric == "group_error_rate":
            hits = value * weights.sum()
            self.outcome(weights * (1 - 2 * flagged), hits - weights @ flagged)
            self.decision(weights * (1 - 2 * y), hits - weights @ y)

    def ranks(self, rows, auc):
        ranks, positives = np.zeros(len(rows)), (rows & self.y).sum()
        ranks[rows] = rankdata(self.scores[rows])
        total = auc * positives * (rows.sum() - positives) + positives * (positives + 1) / 2
        self.outcome(ranks / len(rows), total / len(rows))

    def read(self, found, curves):
        """All but the figures of conditional frequencies, whose bands are not published."""
        tests = {
            "group_fairness": "selection_rate",
            "predictive_parity": "precision",
            "equal_opportunity": "true_positive_rate",
            "predictive_equality": "false_positive_rate",
        }
        for item in found:
            metric, detail = item.metric, item.flat().record
            if item.value is None and metric in tests and "reference_n" in detail:
                # One side has no rows to compare, and both counts are given.
                self.count(tests[metric], self.rows(item), item.n)
                theirs = self.rows(item, detail["reference"], "reference_set_aside")
                self.count(tests[metric], theirs, detail["reference_n"])
            elif item.value is None:
                # Any n that is left must be the group's size, or a count of nobody.
                assert item.n in (None, 0, self.rows(item).sum()) or metric == "conditional_frequencies"
                assert not {"rate", "reference_rate", "ratio"} & set(detail) or metric.endswith(
                    "impact_ratio"
                )
            elif metric in tests:
                self.rate(tests[metric], self.rows(item), detail["rate"], item.n)
                theirs = self.rows(item, detail["reference"], "reference_set_aside")
                self.rate(tests[metric], theirs, detail["reference_rate"], detail["reference_n"])
            elif metric == "impact_ratio":
                self.rate("selection_rate", self.rows(item), detail["rate"], item.n)
            elif metric == "accuracy":
                rows, above = self.rows(item), self.scores >= (0.5 if item.at is None else item.at)
                self.outcome(rows * (2 * above - 1), item.value * item.n - (rows & ~above).sum())
            elif metric == "true_positives":
                self.outcome(self.rows(item) & self.flagged, item.value)
                self.decision(self.rows(item) & self.y, item.value)
            elif metric == "gini":
                self.ranks(self.rows(item), (item.value + 1) / 2)
            elif metric in ("auc", "group_auc"):
                self.ranks(self.rows(item), item.value)
            elif metric == "brier":
                self.outcome(1 - 2 * self.scores, item.value * item.n - (self.scores**2).sum())
                self.outcome(self.everyone, self.y.sum())
            elif metric in ("base_rate", "group_error_rate", "scoring_rate", *ERROR_RATES, *tests.values()):
                self.rate(metric, self.rows(item), item.value, item.n)
                if metric == "selection_rate" and "hits" in detail:
                    self.decision(self.rows(item), detail["hits"])
        if curves:
            self.by_score(found, curves)
        return self.validation(found)

    def validation(self, found):
        for item in (item for item in found if item.value is not None and not item.group):
            weights = self.weights * self.known * self.rows(item)
            if item.metric in ("positives_below", "negatives_below"):
                below, side = weights * (self.scores < item.at), self.y == (item.metric == "positives_below")
                hits = item.value * weights @ side
                self.outcome(below, hits if item.metric == "positives_below" else below.sum() - hits)
                self.outcome(weights, weights @ self.y)
            elif item.metric == "net_benefit":
                above = weights * (self.scores >= item.at)
                self.outcome(above, item.value * weights.sum() * (1 - item.at) + item.at * above.sum())
            elif item.metric == "calibration_intercept":
                self.outcome(weights, weights @ expit(self.log_odds + item.value))
            elif item.metric == "calibration_slope":
                margin = item.value * self.log_odds
                shift = brentq(lambda a, m=margin, w=weights: w @ (expit(a + m) - self.y), -500, 500)
                sums = weights * self.log_odds
                assert sums @ self.y == pytest.approx(sums @ expit(shift + margin), abs=1e-3)
                self.outcomes.append(sums)
        return self

    def gains(self, found, cuts):
        """Checks that KS and lift follow from the sums above these cuts, and takes those as published."""
        if (ks := found.one("ks")).value is None:
            return self
        weights = self.weights * self.known * self.rows(ks)
        sums = np.array([weights * (self.scores >= cut) for cut in sorted({*cuts, -np.inf, np.inf})[::-1]])
        caught, false, rows = (sums @ side / (weights @ side) for side in (self.y, ~self.y, self.everyone))
        assert ks.value == pytest.approx(np.abs(caught - false).max(), abs=1e-9)
        lifts = 10 * np.diff(np.interp(np.linspace(0, 1, 11), rows, caught))
        assert [item.value for item in found.where("lift")] == pytest.approx(lifts, abs=1e-6)
        self.outcomes.extend(sums[1:])
        return self

    def by_score(self, found, curves):
        rows = self.rows(found.where("calibration")[0])
        order, positives = np.sort(self.scores[rows]), (rows & self.y).sum()
        self.decisions.append(rows & self.y)
        cuts = {np.inf}
        for caught, false in zip(curves["true_positive_rate"], curves["false_positive_rate"], strict=True):
            cut = order[-round(caught * positives + false * (len(order) - positives))]
            self.outcome(rows & (self.scores >= cut), caught * positives)
            cuts.add(cut)
        start = 0
        for band in found.where("calibration"):
            within = (self.scores >= order[start]) & (self.scores <= order[start + band.n - 1])
            self.outcome(rows & within, band.value * band.n)
            cuts.add(order[start])
            start += band.n
        # The ends of a fairness band are not published, so they are taken to be those that fit its figures.
        bands = [
            (self.scores >= low) & (self.scores < high)
            for low, high in itertools.combinations(sorted(cuts), 2)
        ]
        for at in range(1, 6):
            rates = [(item, self.rows(item)) for item in found.where("outcome_rate", at=at)]
            fitting = [
                band
                for band in bands
                if rates
                and all(
                    (rows & band).sum() == item.n and self.y[rows & band].mean() == item.value
                    for item, rows in rates
                )
            ]
            for item, rows in rates if len(fitting) == 1 else []:
                self.outcome(rows & fitting[0], item.value * item.n)


def awkward_table(seed):
    """Each seed has one of the traits by its turn, and each of the others by chance."""
    rng = np.random.default_rng(seed)
    n = rng.choice([150, 400, 900])
    traits = [
        "tiny",
        "tiny crossing",
        "twin",
        "repeats",
        "rare flags",
        "ties",
        "two scores",
        "flags a group",
        "rare outcome",
    ]
    has = {trait: place == seed % len(traits) or rng.random() < 0.15 for place, trait in enumerate(traits)}
    person = np.sort(rng.integers(n // 3, size=n)) if has["repeats"] else np.arange(n)
    sex, race = rng.choice(["F", "M"], n), rng.choice(["A", "B", "C"], n, p=[0.6, 0.3, 0.1])
    few = rng.choice(np.unique(person), rng.integers(1, 6), replace=False)
    if has["twin"]:
        race = np.where(sex == "F", "A", "B")
        race[few] = "A"
    if has["tiny crossing"]:
        sex[race == "C"] = "M"
        sex[few], race[few] = "F", "C"
    if has["tiny"]:
        sex[few[:2]], race[few[2:]] = "X", ""
    sex, race = sex[person], race[person]
    margin = rng.normal(size=n) + 0.5 * (sex == "F")
    y = rng.random(n) < expit(margin)
    if has["rare outcome"]:
        y = np.arange(n) % (n // 6) == 0
    if has["rare flags"]:
        margin -= np.sort(margin)[-rng.choice([4, 14, 25])]
    if has["flags a group"]:
        margin = np.abs(margin) * np.where((sex == "F") != np.isin(person, few), 1, -1)
    score = (
        np.where(margin >= 0, 0.8, 0.2) if has["two scores"] else expit(margin).round(1 if has["ties"] else 4)
    )
    return pd.DataFrame({"person": person, "sex": sex, "race": race, "score": score, "y": y.astype(int)})


def read_audit(table):
    audit = opened(table, models=SCORES, id="person", sensitive=["sex", "race"], analyses=ANALYSES)
    artifacts = [jobs.analyse(audit.blank("m", name), audit.context("m", name)) for name in ANALYSES]
    return Found(item for artifact in artifacts for item in artifact.findings), artifacts[0].plot


@pytest.mark.parametrize("seed", range(27))
def test_no_small_group_follows_from_what_is_published(seed):
    table = awkward_table(seed)
    reader = Reader(table).read(*read_audit(table))
    assert reader.outcomes and reader.decisions
    assert not reader.exposed()


def read_fairness(table, **domain):
    domain = {"models": SCORES, "id": "person", "sensitive": ["sex", "race"]} | domain
    return analyse("fairness", table, **domain, **({"weights": "w"} if "w" in table else {}))


def with_weights(table, seed):
    """Few values, many, or one value for nearly all of the women beside many for the men."""
    rng = np.random.default_rng(seed)
    many = rng.uniform(0.5, 2, len(table))
    women = (table.sex == "F") & (table.index > table.index[table.sex == "F"][2])
    return table.assign(w=[rng.choice([1, 3], len(table)), many, np.where(women, 1, many)][seed % 3])


def with_some_outcomes(table, seed):
    """The flagged have one, or all but 25, or half by chance."""
    chance = np.random.default_rng(seed).random(len(table))
    known = [(table.score >= table.score.median()), chance > np.sort(chance)[24], chance > 0.5][seed % 3]
    return table.assign(y=table.y.where(known))


# Those with too few of an outcome, once some are removed, are left out.
SEEDS = [seed for seed in range(15) if awkward_table(seed).y.sum() > 30]


@pytest.mark.parametrize("change", [with_weights, with_some_outcomes])
@pytest.mark.parametrize("seed", SEEDS)
def test_none_follows_under_weights_or_where_some_have_no_outcome(change, seed):
    table = change(awkward_table(seed), seed)
    assert not Reader(table).read(read_fairness(table), None).exposed()


@pytest.mark.parametrize("change", [lambda table, _: table, with_weights, with_some_outcomes])
@pytest.mark.parametrize("seed", SEEDS)
def test_none_follows_from_a_validators_figures(change, seed):
    table = change(awkward_table(seed), seed)
    weights = {"weights": "w"} if "w" in table else {}
    audit = opened(table, models=SCORES, id="person", sensitive=["sex", "race"], **weights)
    fairness, performance = (
        Found(jobs.analyse(audit.blank("m", name), audit.context("m", name)).findings)
        for name in ("fairness", "performance")
    )
    context = audit.context("m", "performance")
    cuts = pd.Series(context.model.scores).groupby(context.disclosure.bands(len(table))).min()
    assert not Reader(table).read(fairness, None).validation(performance).gains(performance, cuts).exposed()


@pytest.mark.parametrize("seed", range(3))
def test_none_follows_with_no_outcome(seed):
    table = with_weights(awkward_table(seed), seed).assign(y=np.nan)
    found = read_fairness(table.drop(columns="y"), target=NO_OUTCOME, models=SCORES)
    reader = Reader(table).read(found, None)
    assert reader.decisions and not reader.exposed()


@pytest.mark.parametrize("seed", SEEDS)
def test_none_follows_from_all_the_classes_together(seed):
    table, rng = awkward_table(seed), np.random.default_rng(seed)
    third = rng.random(len(table)) < 0.25
    classes = np.where(third, "c", np.where(table.y, "a", "b"))
    picked = np.where(third != (rng.random(len(table)) < 0.1), "c", np.where(table.score >= 0.5, "a", "b"))
    found = read_fairness(
        table.assign(y=classes, picked=picked), target=CLASSES, models=[{"name": "m", "decisions": "picked"}]
    )
    readers = [
        Reader(table.assign(y=classes == name, score=picked == name)).read(found.where(output=name), None)
        for name in "abc"
    ]
    # The unknowns are who is of a and who is of b. Everyone else is of c.
    for secret in ("outcomes", "decisions"):
        sums = [
            np.outer(signs, coefficients).ravel()
            for reader, signs in zip(readers, ([1, 0], [0, 1], [-1, -1]), strict=True)
            for coefficients in getattr(reader, secret)
        ]
        assert sums and not small_groups(sums, np.tile(readers[0].people, 2))


@pytest.mark.parametrize("seed", range(9))
def test_no_small_groups_amounts_follow(seed):
    table = awkward_table(seed)
    table["y"] = table.score + np.random.default_rng(seed).normal(0, 0.2, len(table))
    table = with_some_outcomes(table, seed) if seed % 2 else with_weights(table, seed)
    target = AMOUNT | {"aim": 0.5, "positive_is": "good"}
    found = read_fairness(table, target=target, models=[{"name": "m", "scores": "score"}])
    reader = Reader(table)
    errors = (table.score - table.y).to_numpy()
    for metric, values in {
        "mean_prediction": table.score,
        "mean_outcome": table.y,
        "bias": errors,
        "mae": abs(errors),
    }.items():
        for item in (item for item in found.where(metric) if item.value is not None):
            weights = reader.weights * reader.rows(item) * pd.notna(np.asarray(values))
            assert np.average(np.nan_to_num(values), weights=weights) == pytest.approx(item.value)
            (reader.decisions if metric == "mean_prediction" else reader.outcomes).append(weights)
    assert reader.outcomes and not reader.read(found, None).exposed()


def test_the_rows_set_aside_do_not_tell_who_has_an_outcome():
    table = with_one_of_sex_x(plain_table())
    found = analyse(
        "fairness", table.assign(y=table.y.where(table.score >= 0.5)), models=SCORES, sensitive=["sex"]
    )
    rates = [found.one("base_rate", group=sex) for sex in "FM"]
    assert sum(rate.n + (rate.set_aside or 0) for rate in rates) != (table.score[1:] >= 0.5).sum()


def test_the_reader_finds_a_person_hidden_behind_many_sums():
    rows = np.arange(300)
    sums = [rows >= cut for cut in range(0, 300, 10)] + [
        rows % 3 == 0,
        rows % 3 == 1,
        (rows % 3 == 2) & (rows != 56),
    ]
    assert small_groups(sums, rows) == {frozenset([56]), frozenset(range(50, 60)) - {56}}


def plain_table(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round(3)
    table = pd.DataFrame({"person": np.arange(n), "x": x, "sex": rng.choice(["F", "M"], n, p=[0.4, 0.6])})
    return table.assign(score=expit(x).round(4), y=(rng.random(n) < expit(x)).astype(int))


def with_one_of_sex_x(table):
    return table.assign(sex=table.sex.mask(table.index == 0, "X"))


def test_one_person_costs_the_largest_group_a_few_rows_and_the_totals_none():
    table = with_one_of_sex_x(plain_table())
    found = analyse("fairness", table, models=SCORES, sensitive=["sex"])
    rate, women = found.one("selection_rate", group="M"), found.where(group="F", value=None)
    assert 9 <= rate.set_aside < 20 and rate.n + rate.set_aside == (table.sex == "M").sum()
    assert not women and not found.where(withheld=True)
    assert found.one("precision", group="F").value == pytest.approx(
        table.y[(table.sex == "F") & (table.score >= 0.5)].mean()
    )
    totals = analyse("performance", table, models=SCORES, sensitive=["sex"])
    assert totals.one("true_positives").value == table.y[table.score >= 0.5].sum()


def test_base_rates_are_the_same_for_every_model():
    table = awkward_table(0)
    rates = [
        [
            (item.group, item.n, item.value)
            for item in read_audit(table.assign(score=score))[0].where("base_rate")
        ]
        for score in (table.score, 1 - table.score**3)
    ]
    assert rates[0] == rates[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Model m flags only 5 women. Model rare flags only 5 people, and gives just two scores."""
    folder, table = tmp_path_factory.mktemp("withheld"), with_one_of_sex_x(plain_table())
    women = table.index[table.sex == "F"]
    table.loc[women, "score"] = np.where(women.isin(women[:5]), 0.9, table.score[women] * 0.4)
    table["rare"] = np.where(table.index.isin(range(1, 6)), 0.9, 0.1)
    models = [*SCORES, {"name": "rare", "scores": "rare", "threshold": 0.5}]
    write_study(folder, table, models=models, id="person", sensitive=["sex"], analyses=ANALYSES)
    assert command("build", folder) == 0
    return folder, table


def test_a_disparity_breaches_the_gate_when_its_figures_are_withheld(site):
    found = published(site[0])
    test = found.one("equal_opportunity", model="m", group="F")
    assert (test["verdict"], test["direction"], test["withheld"]) == ("disparity", "lower", True)
    assert not {"value", "low", "high", "n", "rate", "reference_rate", "ratio"} & set(test)
    assert "is lower among people with sex “F” than among the “M” group" in test["text"]

    def held(**demand):
        gate = Gate(analysis="fairness", model="m", metric="equal_opportunity", **demand)
        return evaluate(gate, flat(found), {"d": {"fairness": ["m"]}})

    assert held(verdict="disparity").breaches == held(min=-0.1).breaches == flat([test])
    assert held(max=0.1).status == "undecided" and FlatFinding(test) in held(max=0.1).undecided


def test_totals_are_withheld_where_few_are_flagged(site):
    found = published(site[0]).where(analysis="performance", model="rare")
    assert {item["metric"] for item in found.where(withheld=True)} == {
        *("auc", "brier", "accuracy", "precision", "true_positive_rate", "false_positive_rate"),
        *("true_positives", "false_positives", "true_negatives", "false_negatives"),
        *("gini", "ks", "lift", "calibration_slope", "specificity", "npv"),
    }
    assert found.one("selection_rate")["value"] == 5 / 2000


def test_pages_say_what_is_withheld_or_set_aside_and_keep_the_true_counts(site):
    folder, table = site
    page, report = (
        html.unescape((folder / "build/site" / name).read_text(encoding="utf-8"))
        for name in ("results/d/fairness.html", "report.html")
    )
    assert "are withheld to protect" in page and "rows left out for privacy" in page
    assert f"<td>{(table.sex == 'M').sum():,}</td>" in report


def test_a_threshold_gap_follows_from_the_rounded_counts():
    audit = opened(plain_table(), models=SCORES, sensitive=["sex"], analyses=["thresholds"])
    result = jobs.analyse(audit.blank("m", "thresholds"), audit.context("m", "thresholds"))
    women, men = (
        np.add(*(side["flagged"] for side in group.values())) / sum(side["rows"] for side in group.values())
        for group in result.plot["attributes"][0]["groups"].values()
    )
    gaps = [item.value for item in Found(result.findings).where("widest_gap")]
    assert gaps == np.abs(women - men).round(2).tolist()


def with_three_gaps():
    """A two-valued feature with three rows left over."""
    table = plain_table()
    return table.assign(job=np.where(table.index < 3, "", np.where(table.index % 2, "yes", "no")))


def test_lewis_does_not_give_away_the_rows_left_over():
    table = with_three_gaps()
    found = analyse("lewis", table, models=SCORES, graph=["job -> x"], features=["job", "x"])
    reader = Reader(table)
    reader.decision(reader.everyone, reader.flagged.sum())
    for metric, side in (("necessity", "better"), ("sufficiency", "worse")):
        item = found.one(metric, feature="job")
        arm = reader.rows(item) & (table.job == item.detail.stored()[side]["is"]).to_numpy()
        reader.decision(arm, item.n if side == "better" else arm.sum() - item.n)
    assert not reader.exposed()


def test_a_question_about_errors_does_not_give_away_the_rows_left_over():
    table, question = with_three_gaps(), {"kind": "false_negative", "treatment": "job"}
    found = analyse(
        "errors", table, models=SCORES, graph=["job -> x"], errors=[question], features=["job", "x"]
    )
    item, reader = found.one("false_negative_effect"), Reader(table)
    known = (table.job != "").to_numpy()
    rows = known & (reader.turn > np.sort(reader.turn[known])[(item.set_aside or 0) - 1])
    reader.outcome(reader.everyone, reader.y.sum())
    reader.outcome(rows, item.n)
    assert item.value is not None and not reader.exposed()


def test_recourse_counts_the_refused_on_the_rows_of_the_selection_rate():
    table, domain = with_one_of_sex_x(plain_table(400)).drop(columns="score"), {"sensitive": ["sex"]}
    rate, coverage = (
        analyse(name, table, lambda frame: expit(frame.x), actions={"x": {}}, **domain).one(metric, group="M")
        for name, metric in (("fairness", "selection_rate"), ("recourse", "coverage"))
    )
    assert rate.set_aside and coverage.n == round(rate.n * (1 - rate.value))


def test_recourse_gives_no_number_refused_beyond_the_published_total():
    table = with_one_of_sex_x(plain_table(400)).drop(columns="score")
    found = analyse("recourse", table, lambda frame: expit(frame.x), actions={"x": {}}, sensitive=["sex"])
    assert {item.detail.refused for item in found.where("coverage")} == {found.one("coverage", group=None).n}


def test_a_small_leaf_does_not_follow_from_the_others():
    def table(n, high):
        x = (np.arange(n) < high) * 2 + (np.arange(n) >= high) * (np.arange(n) % 2)
        return pd.DataFrame({"x": x, "y": np.random.default_rng(n).random(n) < 0.1 + 0.4 * x})

    found = analyse("baselines", table(3000, 600), on_table=True, test_data=table(500, 4), models=["gam"])
    for metric in ("leaf", "rule"):
        shown = sum(item.n for item in found.where(metric) if item.value is not None)
        assert found.one(metric, n=4).value is None and 400 < shown <= 490


OLD = {"name": "old", "scores": "score"}
NEW = {"name": "new", "scores": "new"}


def results(audit, model, names=ANALYSES):
    artifacts = [jobs.analyse(audit.blank(model, name), audit.context(model, name)) for name in names]
    return Found(item for artifact in artifacts for item in artifact.findings), artifacts[0].plot


@pytest.mark.parametrize("changed", [1, 4, 9])
@pytest.mark.parametrize("kind", ["decisions", "scores"])
def test_no_small_group_follows_from_twins(kind, changed):
    table = plain_table(1000)
    # Every score changes, and so do a few decisions.
    cut = np.sort(table.score[table.score < 0.5])[-changed]
    table["new"] = table.score + 0.5 - cut + 1e-6
    table["new"] = table.new.clip(0, 1)
    if kind == "decisions":
        table = table.assign(score=(table.score >= 0.5) * 1, new=(table.new >= 0.5) * 1)
    models = [{"name": name, kind: name} for name in ("score", "new")]
    audit = opened(table, models=models, id="person", sensitive=["sex"], analyses=ANALYSES)
    sums = []
    for name in ("score", "new"):
        found, plot = results(audit, name)
        assert found.one("true_positives").value
        sums += Reader(table.assign(score=table[name])).read(found, kind == "scores" and plot).outcomes
    assert not small_groups(sums, table.person.to_numpy())


@pytest.mark.parametrize("seed", range(6))
def test_no_small_group_follows_from_the_counts_of_three_models(seed):
    """The models disagree on many men, and on a few women."""
    table = plain_table(1000)
    rng = np.random.default_rng(seed)
    names = ["first", "second", "third"]
    for name in names:
        flips = np.concatenate(
            [
                rng.choice(np.flatnonzero(table.sex == sex), size, replace=False)
                for sex, size in (("M", 60), ("F", rng.integers(1, 4)))
            ]
        )
        table[name] = ((table.score >= 0.5) ^ table.index.isin(flips)) * 1
    models = [{"name": name, "decisions": name} for name in names]
    audit = opened(table, models=models, id="person", sensitive=["sex"], analyses=ANALYSES)
    sums = []
    for name in names:
        found, _ = results(audit, name, ["performance", "fairness"])
        assert found.one("true_positives").value
        sums += Reader(table.assign(score=table[name])).read(found, None).outcomes
    assert not small_groups(sums, table.person.to_numpy())


def test_a_few_rescored_people_of_a_group_do_not_reveal_their_errors():
    table = plain_table(1000)
    table["y"] = table.y + table.x
    women = np.flatnonzero(table.sex == "F")
    table["new"] = table.score + 0.1 * ((table.sex == "M") | table.index.isin(women[:2]))
    audit = opened(table, models=[OLD, NEW], target=AMOUNT, sensitive=["sex"])
    plans = [audit.context(name, "fairness").disclosure for name in ("old", "new")]
    grouping = audit.loaded.dataset.groupings[0]
    old, new = (dict(zip(grouping.labels, plan.groups(grouping), strict=True)) for plan in plans)
    assert old["F"].confusion.set_aside == old["M"].confusion.set_aside == 0
    # The women's errors would also follow from everyone's less those of all the men.
    assert new["F"].confusion is None
    assert plans[1].everyone.confusion.set_aside != new["M"].confusion.set_aside


def test_two_multiclass_models_that_differ_on_one_person_do_not_reveal_the_class():
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b", "c"], 900)
    old = np.where(rng.random(900) < 0.7, y, rng.choice(["a", "b", "c"], 900))
    new = old.copy()
    new[0] = "a" if old[0] != "a" else "b"
    models = [{"name": name, "decisions": name} for name in ("old", "new")]
    audit = opened(pd.DataFrame({"y": y, "old": old, "new": new}), models=models, target=CLASSES)
    first, first_plot = results(audit, "old", ["performance"])
    second, second_plot = results(audit, "new", ["performance"])
    assert first.one("accuracy", output=None).value == pytest.approx((old == y).mean()) and first_plot
    assert second.one("accuracy", output=None).withheld and not second_plot
    before, after = (found.one("true_positives", output=new[0]) for found in (first, second))
    assert before.value and not before.set_aside
    assert after.withheld or after.set_aside


def test_a_multiclass_accuracy_does_not_complete_the_counts_of_a_class_that_barely_changed():
    """With the true positives of a and b, the accuracy would give those of c, which gained one person."""
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b", "c"], 900)
    old = np.where(rng.random(900) < 0.7, y, rng.choice(["a", "b", "c"], 900))
    new = old.copy()
    moved = np.flatnonzero(old == "a")[:61]
    new[moved] = ["b"] * 60 + ["c"]
    models = [{"name": name, "decisions": name} for name in ("old", "new")]
    audit = opened(pd.DataFrame({"y": y, "old": old, "new": new}), models=models, target=CLASSES)
    first, second = (results(audit, name, ["performance"])[0] for name in ("old", "new"))
    assert first.one("accuracy", output=None).value == pytest.approx((old == y).mean())
    assert second.one("accuracy", output=None).withheld


@pytest.mark.parametrize(("metric", "domain"), [("brier", {}), ("rmse", {"target": AMOUNT})])
def test_one_changed_score_does_not_reveal_its_outcome(metric, domain):
    table = plain_table(1000)
    table["new"] = table.score.mask(table.index == 0, 0.01)
    if domain:
        table["y"] = table.y + table.x
    audit = opened(table, models=[OLD, NEW], **domain)
    old, new = (results(audit, name, ["performance"])[0].one(metric) for name in ("old", "new"))
    assert old.value and new.withheld


def test_a_result_is_computed_again_when_an_earlier_model_becomes_its_twin(tmp_path):
    table = plain_table(1000)
    table["new"] = (table.score >= 0.5) * 1
    models = [{"name": name, "decisions": name} for name in ("old", "new")]
    for changed, is_set_aside in ((200, False), (1, True)):
        table["old"] = table.new ^ (table.index < changed)
        write_study(tmp_path, table, models=models, analyses=["performance"])
        assert command("build", tmp_path) == 0
        assert ("set_aside" in published(tmp_path).one("true_positives", model="new")) == is_set_aside
