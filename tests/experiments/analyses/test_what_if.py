import json

import numpy as np
import pytest

from auditfolio.experiments.engine.execution import jobs
from auditfolio.study import ModelSettings
from support import artifact, loan_risk, loans, opened


def test_no_model_is_published_unless_the_study_says_so():
    assert set(artifact("what_if", loans(), models=["lightgbm"]).plot) == {"scores", "curves"}
    assert set(artifact("what_if", loans(), models=["lightgbm"], publish={"model": True}).plot) == {"model"}


def test_a_published_svm_holds_no_training_row():
    dataset = opened(loans(), publish={"model": True}).dataset
    svm = jobs.train(ModelSettings(name="svm"), dataset, 0).fast
    assert np.abs(svm.form.centres[:, None] - svm.encode(dataset.train.x)).max(2).min() > 0.01


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm", "svm", "gam", "tree", "rules"])
def test_a_published_model_holds_no_extreme_value(kind):
    table = loans()
    table.loc[:8, ["income", "y"]] = np.column_stack([987_651.25 + np.arange(9), np.ones(9)])
    plot = artifact("what_if", table, models=[kind], publish={"model": True}).plot
    found = []
    json.loads(json.dumps(plot), parse_float=lambda text: found.append(float(text)))
    assert found and not [number for number in found if 100_000 < number < 1e6]


def test_threshold_counts_are_coarse_and_near_the_truth():
    table = loans(3000)
    plot = artifact("thresholds", table, loan_risk, sensitive=["sex"]).plot
    women = table[(table.sex == "F") & (table.y == 1)]
    counts = plot["attributes"][0]["groups"]["F"]["positives"]["flagged"]
    assert counts == pytest.approx([(loan_risk(women) >= cut).sum() for cut in plot["cuts"]], abs=5)
    assert len(counts) > 20 and not any(count % 10 for count in counts)
