import io
import json

import joblib
import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate

from auditfolio.experiments.engine.execution import jobs
from benchmarks.validation.alternatives import Lender, people
from support import Found, artifact, command, opened, published, supplied, write_study

BAD = {"column": "y", "positive_is": "bad"}


def searched(table, model=None, **domain):
    """The findings, the saved models by name, and the Audit."""
    domain = {"target": BAD, "sensitive": ["group"], "analyses": ["alternatives"]} | domain
    if model:
        domain["models"] = [supplied(model, threshold=0.4)]
    audit = opened(table, **domain)
    first = audit.domain.models[0].name
    for name in {first, *audit.baselines} - set(audit.models):
        audit.models[name] = jobs.train(audit.settings[name], audit.dataset, 0)
    found, files = jobs.analyse_and_save(
        audit.blank(first, "alternatives"), audit.context(first, "alternatives")
    )
    changes = Found(found.findings).where("gap_change")
    saved = {
        item.at: joblib.load(io.BytesIO(files[item.detail.file])) for item in changes if item.detail.file
    }
    return Found(found.findings), saved, audit


def gap(metric, rows, flagged):
    return MetricFrame(
        metrics=metric, y_true=rows.y, y_pred=flagged, sensitive_features=rows.group
    ).difference()


@pytest.mark.parametrize("groups", [2, 3])
def test_each_figure_is_what_the_saved_model_does_without_the_sensitive_column(groups):
    table = people(8000, groups, 1.2, 0)
    found, saved, audit = searched(table, models=["lightgbm"])
    rows, before = table.iloc[audit.dataset.test.places], audit.models["lightgbm"].decisions
    assert found.one("gap").value == pytest.approx(gap(selection_rate, rows, before))
    narrower = found.where("gap_change", verdict="narrower")
    assert len(narrower) >= 4
    for change in narrower:
        after = saved[change.at].predict(rows.drop(columns=["group", "y"]))
        assert abs(after.mean() - before.mean()) < 0.016
        assert change.value == pytest.approx(
            gap(selection_rate, rows, after) - gap(selection_rate, rows, before)
        )
        accuracy = (after == rows.y).mean() - (before == rows.y).mean()
        assert found.one("accuracy_change", at=change.at).value == pytest.approx(accuracy)
    assert min(change.detail.gap for change in narrower) < found.one("gap").value / 4


@pytest.mark.parametrize(
    ("rate", "metric"), [("selection_rate", selection_rate), ("false_positive_rate", false_positive_rate)]
)
def test_a_supplied_model_with_no_training_rows_gets_alternatives_that_hold_on_new_people(rate, metric):
    found, saved, _ = searched(people(6000, 2, 1.2, 1), Lender(True), narrow=rate)
    assert found.one("gap").detail.spent == 3000
    fresh = people(40_000, 2, 1.2, 2)
    before = gap(metric, fresh, Lender(True).predict_proba(fresh)[:, 1] >= 0.4)
    gaps = {
        name: gap(metric, fresh, model.predict(fresh.drop(columns="group"))) for name, model in saved.items()
    }
    assert max(gaps.values()) < before
    assert gaps["corrected-100"] < before / 4
    assert np.allclose(
        saved["blind"].predict_proba(fresh), Lender(True).predict_proba(fresh.assign(group="a"))
    )
    best = found.one("gap_change", is_best=True).at
    assert (
        found.one("favourable_change", at=best, group="b").low
        > 0
        > found.one("favourable_change", group="a").high
    )


def test_the_best_does_not_infer_the_group_if_another_is_confirmed():
    found, saved, _ = searched(people(6000, 2, 0, 1), Lender(True))
    confirmed = found.where("gap_change", verdict="narrower")
    best = found.one("gap_change", is_best=True)
    assert any(
        change.detail.kind == "corrected" and change.detail.gap < best.detail.gap for change in confirmed
    )
    assert best.detail.kind != "corrected" and best.verdict == "narrower"
    assert best.at in saved and best.detail.file.endswith("-best.joblib")
    assert {change.at for change in found.where("rate_change")} == {best.at}


def test_nothing_is_confirmed_where_the_gap_can_only_be_had_at_random():
    """One yes-or-no input, so any model that flags as many flags the same people."""
    table = people(4000, 2, 1.2, 0).assign(area=lambda table: (table.area > 0.8) * 1)[["group", "area", "y"]]
    found, saved, _ = searched(table, lambda frame: 0.2 + 0.3 * frame["area"])
    assert found.one("gap").value > 0.3
    assert not saved


def test_a_column_of_scores_gets_only_alternatives_that_do_not_read_it():
    table = people(6000, 2, 1.2, 0).assign(score=lambda table: Lender(True).predict_proba(table)[:, 1])
    _, saved, _ = searched(table, models=[{"name": "scores", "scores": "score", "threshold": 0.4}])
    assert saved
    assert all(set(model.feature_names_in_) == {"debt", "area", "tenure"} for model in saved.values())


def test_there_is_no_search_without_a_disparity():
    table = people(3000, 2, 0, 0).assign(group=np.tile(["a", "b"], 1500))
    assert artifact("alternatives", table, Lender(False), sensitive=["group"]).status == "not_applicable"


@pytest.mark.parametrize("labels", [("repaid", "default"), (1, 0), (1, 2)])
def test_a_saved_alternative_stays_private_speaks_the_tables_words_and_can_be_audited(tmp_path, labels):
    table = people(3000, 2, 1.2, 0)
    table = table.assign(y=np.array(labels)[table.y])
    table["tenure"] = pd.cut(table.tenure, [-9, -1, 1, 9], labels=["Short", "usual", "LONG"])
    study = {"target": BAD | {"positive": str(labels[1])}, "sensitive": ["group"]}
    write_study(tmp_path, table, models=["lightgbm"], analyses=["fairness", "alternatives"], **study)
    assert command("build", tmp_path) == 0
    best = published(tmp_path).one("gap_change", is_best=True)
    assert not list((tmp_path / "build" / "site").rglob("*.joblib"))
    assert "alternatives.html#finding-1" in (tmp_path / "build" / "site" / "index.html").read_text(
        encoding="utf-8"
    )

    (file := tmp_path / "build" / best["file"]).unlink()
    assert command("run", tmp_path) == 0
    frame = pd.read_csv(tmp_path / "table.csv")
    flagged = joblib.load(file).predict(frame.assign(tenure=frame.tenure.str.upper())) == labels[1]
    assert (flagged == (frame.y == labels[1])).mean() > 0.6

    write_study(
        tmp_path, table, models=[{"name": "fairer", "file": str(file)}], analyses=["fairness"], **study
    )
    assert command("run", tmp_path) == 0
    stored = json.loads((tmp_path / "build/artifacts/d/fairer/fairness.json").read_text(encoding="utf-8"))
    rate = Found(stored["findings"]).one("selection_rate", group="b")
    assert rate["value"] == pytest.approx(flagged[frame.group == "b"].mean())
    assert file.exists()
    (card,) = json.loads((tmp_path / "build/artifacts/manifest.json").read_bytes())["domains"][0]["models"]
    assert "alternative to LightGBM for group" in card["description"]
    assert ("It infers group" in " ".join(card["checks"])) == (best["kind"] == "corrected")
