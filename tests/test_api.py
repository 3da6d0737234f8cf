import html

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import auditfolio
from support import (
    Rule,
    command,
    grades,
    loan_pipeline,
    loan_risk,
    loans,
    prices,
    published,
    supplied,
    true_grades,
    true_price,
    write_study,
)

SETTINGS = {"sensitive": ["sex"], "analyses": ["performance", "fairness", "partial_dependence"]}


def test_a_frame_and_fitted_models_give_the_command_lines_findings(tmp_path):
    table, model = loans(), loan_pipeline(loans(seed=1))
    models = {"model": model, "formula": Rule(lambda frame: loan_risk(frame))}
    out = tmp_path / "api" / "build"
    report = auditfolio.audit(table, "y", positive_is="bad", models=models, out=out, jobs=2, **SETTINGS)
    assert report.site.is_file() and not report.failed
    aucs = report.findings.query("metric == 'auc'").set_index("model")["value"]
    assert aucs["formula"] == pytest.approx(roc_auc_score(table.y, loan_risk(table)))
    write_study(tmp_path, table, models=[supplied(each, name) for name, each in models.items()], **SETTINGS)
    assert command("build", tmp_path) == 0
    texts = [
        [item["text"] for item in published(folder).where(model="model")] for folder in (tmp_path, out.parent)
    ]
    assert texts[0] == texts[1]


@pytest.mark.parametrize("task", ["regression", "multiclass", None])
def test_every_task_takes_a_fitted_model(tmp_path, task):
    table, model, output = {
        "regression": (prices(300), lambda frame: true_price(frame), None),
        "multiclass": (
            grades(300),
            {"model": lambda frame: true_grades(frame), "classes": np.array([*"ABC"])},
            "C",
        ),
        None: (loans(300).drop(columns="y"), lambda frame: loan_risk(frame), None),
    }[task]
    found = auditfolio.audit(
        table,
        task and "y",
        task=task,
        models={"m": model},
        analyses="partial_dependence",
        out=tmp_path,
        jobs=1,
    ).findings.query("metric == 'mean_prediction' and feature == 'amount'")
    point = found[found.output == output if output else found.output.isna()].iloc[0]
    rows = table.assign(amount=point["at"])
    wanted = true_grades(rows)[:, 2] if output else true_price(rows) if task else loan_risk(rows)
    assert point["value"] == pytest.approx(wanted.mean())


def test_decisions_need_no_target(tmp_path):
    table = loans(300).replace({"y": {1: "offer", 0: "out"}})
    report = auditfolio.audit(
        table, decisions="y", positive="out", weights="age", analyses="fairness", out=tmp_path, jobs=1
    )
    page = html.unescape((report.site.parent / "datasets.html").read_text(encoding="utf-8"))
    assert not report.failed and "it holds the decisions" in page and "it holds the weights" in page
    with pytest.raises(auditfolio.UserError, match="give decisions, scores or models"):
        auditfolio.audit(table, out=tmp_path)


def test_wrong_input_raises_the_one_error(tmp_path):
    with pytest.raises(auditfolio.UserError, match="Did you mean 'features'"):
        auditfolio.audit(loans(), "y", featurs=["age"], out=tmp_path)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_site_calls_a_frame_a_frame(tmp_path, library):
    frames = [loans(300), loans(300, seed=1)]
    if library == "polars":
        polars = pytest.importorskip("polars")
        frames = [polars.from_pandas(frames[0]), polars.from_pandas(frames[1]).lazy()]
    report = auditfolio.audit(
        frames[0], "y", test_data=frames[1], models=["lightgbm"], analyses="performance", out=tmp_path, jobs=1
    )
    page = html.unescape((report.site.parent / "datasets.html").read_text(encoding="utf-8"))
    assert "in a DataFrame and a DataFrame (test_data)." in page
    assert "LightGBM predicts “y is 1”. It was tested on 300 rows." in html.unescape(report._repr_html_())


def test_equal_frames_are_one_table(tmp_path):
    with pytest.raises(auditfolio.UserError, match="test_data is the same table as data"):
        auditfolio.audit(loans(), "y", test_data=loans(), out=tmp_path)


def test_what_is_no_frame_is_named(tmp_path):
    with pytest.raises(auditfolio.UserError, match=r"data must be a pandas or Polars .* numpy\.ndarray"):
        auditfolio.audit(loans().to_numpy(), "y", out=tmp_path)


def test_decisions_beside_an_outcome_take_their_positive_class(tmp_path):
    table = loans(300).assign(decision=lambda table: np.where(loan_risk(table) > 0.5, "out", "in"))
    settings = {"sensitive": ["sex"], "analyses": "fairness", "out": tmp_path, "jobs": 1}
    found = auditfolio.audit(table, "y", decisions="decision", positive_class="out", **settings).findings
    rate = found.query("metric == 'selection_rate' and group == 'F'")["value"].item()
    assert rate == pytest.approx((table.decision[table.sex == "F"] == "out").mean(), abs=0.02)
    with pytest.raises(auditfolio.UserError, match="named by decisions"):
        auditfolio.audit(table, "y", positive_class="out", **settings)


def test_a_threshold_is_never_overridden_silently(tmp_path):
    table = loans(300).assign(p=loan_risk)

    def threshold_used(own):
        models = {"m": {"scores": "p", "threshold": own}}
        report = auditfolio.audit(
            table, "y", models=models, thresholds={"m": 0.3}, out=tmp_path, jobs=1, analyses=["performance"]
        )
        return report.findings.query("metric == 'threshold'")["value"].item()

    assert threshold_used(None) == 0.3
    with pytest.raises(auditfolio.UserError, match=r"0\.4 under models, and 0\.3 under thresholds"):
        threshold_used(0.4)
