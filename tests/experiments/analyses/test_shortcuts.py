import numpy as np
import pandas as pd
import pytest
from reading import every_claim, faults_of, text
from scipy.special import ndtr

from support import AMOUNT, analyse, build_findings, loan_risk, loans, opened, supplied, write_study

TABLE = loans(4000)
NOISE = np.random.default_rng(1).normal(size=len(TABLE))
SOME = (TABLE.y == 0) & (NOISE > 1.3)


def suspects(table):
    found = analyse("shortcuts", table, on_table=True, sensitive=["sex"]).where(verdict="suspect")
    return [(item.flat().record.get("kind", item.metric), item.feature, item.group) for item in found]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (TABLE, []),
        (TABLE.assign(fee=TABLE.y * 4 + NOISE), [("column", "fee", None)]),
        (
            TABLE.assign(fee=NOISE.clip(max=1.3)).assign(fee=lambda t: t.fee.mask(SOME)),
            [("missingness", "fee", "(missing)")],
        ),
        (TABLE.assign(job=TABLE.job.mask(SOME, "closed")), [("category", "job", "closed")]),
        (TABLE.assign(code=(TABLE.age % 9 * 2).mask(SOME, 11)), [("category", "code", "11")]),
        (TABLE.sort_values("y"), [("row_order", None, None)]),
        (pd.concat([TABLE, TABLE[:800]]), [("duplicates", None, None)]),
        (TABLE.assign(height=165 + 13 * (TABLE.sex == "M") + 7 * NOISE), [("proxy", "height", "M")]),
    ],
    ids=["clean", "column", "gap", "level", "code", "order", "duplicates", "proxy"],
)
def test_what_is_planted_is_found_and_nothing_else(table, expected):
    assert suspects(table) == expected


def test_a_gap_is_laid_at_the_feature_that_carries_it():
    table = TABLE.assign(tall=(TABLE.sex == "M").astype(int))
    found = analyse(
        "shortcuts",
        table,
        lambda frame: 0.3 * frame.tall + 0.5 * loan_risk(frame),
        sensitive=["sex"],
        features=list(table.drop(columns="y")),
    )
    assert found.one("carries", feature="tall").value == pytest.approx(0.3)
    assert found.one("carries", feature="sex").value == pytest.approx(0)
    assert found.one("auc_lost", feature="age").value == 0 < found.one("auc_lost", feature="amount").low


@pytest.mark.parametrize(
    ("others", "verdict", "unknown"),
    [([], "unread", None), ([{"name": "vendor", "scores": "score"}], "suspect", True)],
    ids=["known inputs", "scores alone"],
)
def test_a_leak_counts_only_if_a_model_may_read_it(others, verdict, unknown):
    table = TABLE.assign(fee=TABLE.y * 4 + NOISE, score=loan_risk(TABLE))
    domain = {"models": [supplied(loan_risk), *others], "features": ["income", "amount", "job", "fee"]}
    found = analyse("shortcuts", table, on_table=True, **domain)
    assert found.one("leak", feature="fee", inputs_unknown=unknown).verdict == verdict
    assert bool(found.where("lift_share", feature="fee")) == bool(others)


def test_whether_a_model_reads_a_leak_is_part_of_the_key():
    table, features = TABLE.assign(fee=TABLE.y * 4 + NOISE), ["income", "amount", "job", "fee"]
    models = loan_risk, lambda frame: loan_risk(frame) * (0.5 + 0.5 * (frame.fee > 2))
    keys = {opened(table, model, features=features).blank(None, "shortcuts").key for model in models}
    assert len(keys) == 2


@pytest.mark.parametrize(("shift", "verdict"), [(0.5, None), (1.5, "dominant")])
def test_a_column_that_carries_much_of_the_lift_is_asked_about(shift, verdict):
    rng = np.random.default_rng(0)
    y, shifts = rng.random(8000) < 0.5, np.array([0.4, 0.4, 0.4, 0.4, 0.4, shift])
    table = pd.DataFrame(rng.normal(size=(8000, 6)) + y[:, None] * shifts, columns=list("abcdef"))
    found = analyse("shortcuts", table.assign(y=y), on_table=True)
    whole, rest = (ndtr(np.linalg.norm(part) / 2**0.5) - 0.5 for part in (shifts, shifts[:-1]))
    share = found.one("lift_share", feature="f")
    assert share.value == pytest.approx(1 - rest / whole, abs=0.05) and share.verdict == verdict
    assert not found.where(verdict="suspect")


@pytest.mark.parametrize(
    "copied",
    [lambda f: f, lambda f: -np.exp(f), lambda f: pd.qcut(f, 8, labels=list("qwertyui"))],
    ids=["same", "transformed", "banded"],
)
def test_a_copy_of_a_partial_leak_does_not_hide_it(copied):
    rng = np.random.default_rng(0)
    y, shifts = rng.random(8000) < 0.5, np.array([0.4, 0.4, 0.4, 0.4, 0.4, 1.5])
    table = pd.DataFrame(rng.normal(size=(8000, 6)) + y[:, None] * shifts, columns=list("abcdef"))
    found = analyse("shortcuts", table.assign(g=copied(table.f), y=y), on_table=True)
    whole, rest = (ndtr(np.linalg.norm(part) / 2**0.5) - 0.5 for part in (shifts, shifts[:-1]))
    share = found.one("lift_share", verdict="dominant")
    assert {share.feature, *share.detail.copies} == {"f", "g"}
    assert share.value == pytest.approx(1 - rest / whole, abs=0.05)
    assert not found.one("lift_share", verdict=None).detail.copies


def test_unrelated_rare_flags_are_not_copies():
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(1 * (rng.random((8000, 6)) < 0.03)).add_prefix("x")
    y = rng.random(8000) < 0.05 + 0.8 * flags.max(axis=1)
    shares = analyse("shortcuts", flags.assign(y=y), on_table=True).where("lift_share")
    assert [share.detail.copies for share in shares] == [None, None]


@pytest.mark.parametrize(
    ("shifts", "verdict"),
    [([0.9, 0.4, 0.4], None), ([0.5, *[0] * 11], None), ([1.5, 0.1, 0.1], "dominant")],
    ids=["few features", "weak model", "all of a strong model"],
)
def test_an_ordinary_predictor_is_not_asked_about(shifts, verdict):
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.5
    table = pd.DataFrame(rng.normal(size=(6000, len(shifts))) + y[:, None] * shifts).add_prefix("x")
    share = analyse("shortcuts", table.assign(y=y), on_table=True).one("lift_share", feature="x0")
    assert share.low > 0.2 and share.verdict == verdict


@pytest.mark.parametrize(
    ("shift", "may_use", "status"), [(0.6, False, "breached"), (0.2, False, "passed"), (0.6, True, "passed")]
)
def test_weak_features_that_together_reveal_a_group_are_a_proxy(tmp_path, shift, may_use, status):
    # Each has an AUC of Φ(shift / √2), and all 16 of Φ(4 shift / √2): 0.66 and 0.96, or 0.56 and 0.71.
    hints = (
        np.random.default_rng(2).normal(size=(len(TABLE), 16)) + shift * (TABLE[["sex"]] == "M").to_numpy()
    )
    table = TABLE.join(pd.DataFrame(hints).add_prefix("x")).assign(score=loan_risk)
    study = {"gates": [{"analysis": "shortcuts", "verdict": "suspect"}]}
    domain = {"models": [{"name": "m", "scores": "score"}], "sensitive": {"sex": {"may_use": may_use}}}
    write_study(tmp_path, table, study, analyses=["shortcuts"], **domain)
    assert build_findings(tmp_path).gates[0].status == status
    (home,) = text(tmp_path, "index")
    assert ("Together, the features are a proxy for sex" in home) == (status == "breached")
    assert ("proxy found" in home) == (status == "passed")
    assert not [fault for pair in every_claim(tmp_path / "build/artifacts") for fault in faults_of(*pair)]


def test_a_search_for_proxies_of_a_small_group_is_inconclusive():
    table = TABLE.assign(faith=np.where(np.arange(len(TABLE)) < 35, "few", "many"))
    found = analyse("shortcuts", table, loan_risk, on_table=True, sensitive=["sex", "faith"])
    assert found.one("detectable_proxy", feature="faith", group="few").verdict == "inconclusive"
    assert found.one("detectable_proxy", feature="sex").verdict is None


@pytest.mark.parametrize(
    ("name", "first", "split", "verdict"),
    [
        ("year", 2010, {}, "leans_on_date"),
        ("period", 202401, {}, "leans_on_date"),
        ("year", 2010, {"split": "year"}, None),
        ("YearBuilt", 2010, {}, None),
        ("rooms", 1, {}, None),
    ],
)
def test_a_date_that_is_stored_as_a_number_is_a_date(name, first, split, verdict):
    step = np.arange(len(TABLE)) % 12
    table = pd.DataFrame({name: first + step, "x": NOISE, "y": step + TABLE.age / 10 + NOISE})
    found = analyse("shortcuts", table, target=AMOUNT, models=["lightgbm"], features=[name, "x"], **split)
    assert found.one("rmse_added", feature=name).verdict == verdict
