"""A number such as -999 that stands for a missing value is not silently taken for a real one."""

import numpy as np
import pytest

from auditfolio.cli import main
from auditfolio.errors import UserError
from auditfolio.experiments.data.placeholders import placeholders
from auditfolio.study_file import load_study
from support import AMOUNT, loan_risk, loans, opened, supplied

AGES = np.arange(18, 90)
TABLE = loans()
UNKNOWN = TABLE.index % 4 == 0
AGED = TABLE.assign(age=TABLE.age.mask(UNKNOWN, -999))


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (AGES, [-999]),
        (AGES, [-1]),
        (AGES, [-999, 9998, 9999]),
        (-np.arange(18_000), [365243]),
        (np.arange(0, 200_000, 50), [-999]),
    ],
)
def test_placeholders_are_found(others, codes):
    assert placeholders(np.append(others, codes * 20).astype(float)) == codes


@pytest.mark.parametrize(
    ("others", "extra"),
    [
        (AGES, [999] * 3),
        (AGES + 1000, [0] * 50),
        (AGES / 1000, [1] * 50),
        (np.arange(9), [-2, -1] * 50),
        (np.arange(0, 42_000, 100), [99_999] * 50),
        ([12, 24], [360] * 50),
        (AGES, [np.inf, np.nan] * 50),
    ],
)
def test_outliers_limits_and_scales_are_no_placeholders(others, extra):
    assert placeholders(np.append(others, extra).astype(float)) == []


def test_an_unknown_age_is_not_young_and_the_model_still_gets_it(capsys):
    def model(frame):
        return 0.9 * loan_risk(frame) + 0.05 * (frame.age == -999) + frame.age.clip(0) / 2000

    def groups(bands, **domain):
        audit = opened(AGED, models=[supplied(model)], sensitive={"age": {"bands": bands}}, **domain)
        assert audit.models["model"].scores == pytest.approx(model(AGED))
        (grouping,) = audit.loaded.dataset.groupings
        return np.array(grouping.labels)[grouping.codes]

    assert ((groups([40]) == "unknown") == UNKNOWN).all()
    assert "'age' often holds '-999'" in capsys.readouterr().err
    assert set(groups([0, 40])[UNKNOWN]) == {"under 0"}
    assert set(groups([40], columns={"age": {"type": "number"}})[UNKNOWN]) == {"under 40"}


@pytest.mark.parametrize("target", [AMOUNT, {"column": "y", "above": 40}])
def test_a_placeholder_among_outcomes_needs_a_setting(target):
    table = TABLE.assign(y=AGED.age)
    with pytest.raises(UserError, match=r"'y' often holds '-999'.*columns\.y\.missing"):
        opened(table, target=target)
    assert opened(table, target=target, columns={"y": {"missing": -999}}).loaded.rows.labelled.sum() == 900
    assert opened(table, target=target, columns={"y": {"type": "number"}}).loaded.rows.labelled.sum() == 1200


def test_a_placeholder_among_scores_needs_a_setting():
    table = TABLE.assign(p=loan_risk(TABLE).mask(UNKNOWN, -999))
    with pytest.raises(UserError, match="'p' often holds '-999'"):
        opened(table, models=[{"name": "m", "scores": "p", "threshold": 0.4}])


def test_init_suggests_missing_and_sets_bands_without_the_placeholder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(age=TABLE.age.mask(TABLE.index % 2 == 0, -999)).to_csv("t.csv", index=False)
    assert main(["init", "t.csv", "--target", "y", "--sensitive", "age"]) == 0
    assert "".join(capsys.readouterr()).count("columns.age.missing") == 1
    assert "columns.age.missing" in (tmp_path / "audit.yml").read_text(encoding="utf-8")
    assert load_study("audit.yml").domains["t"].sensitive["age"].bands == pytest.approx([37, 53], abs=3)
