"""Real pickles from older versions of scikit-learn.

Their environments are installed from the package index.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import yaml

from auditfolio.cli import main
from auditfolio.errors import UserError
from auditfolio.experiments.models.supplied.environment import stop_hosts
from support import LOAN_QUESTIONS, command, loans, opened, published, write_study

pytestmark = pytest.mark.xdist_group("old environments")
TABLE = loans(1000)
# For each Python, two sets of old libraries that have wheels for it.
OLD_LIBRARIES = {
    (3, 11): ["scikit-learn==1.3.2 pandas==1.5.3 numpy<2", "scikit-learn==1.6.1 pandas==2.2.3"],
    (3, 12): ["scikit-learn==1.3.2 pandas==2.1.4 numpy<2", "scikit-learn==1.6.1 pandas==2.2.3"],
    (3, 13): ["scikit-learn==1.5.2 pandas==2.2.3", "scikit-learn==1.6.1 pandas==2.2.3"],
    (3, 14): ["scikit-learn==1.7.2 pandas==2.3.3", "scikit-learn==1.8.0 pandas==2.3.3"],
}
ENVIRONMENTS = [
    (sys.executable, libraries) for libraries in OLD_LIBRARIES[min(sys.version_info[:2], (3, 14))]
]
# .ci/run names the oldest Python that a model's environment may have.
if oldest_python := os.environ.get("PYTHON_3_8"):
    ENVIRONMENTS[0] = oldest_python, OLD_LIBRARIES[3, 11][0]


def create_environment(folder, python, libraries):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", python, folder], check=True)
    if libraries:
        install = [
            "pip",
            "install",
            "--compile-bytecode",
            "--only-binary",
            ":all:",
            "--python",
            folder,
            *libraries.split(),
        ]
        subprocess.run([*uv, *install], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module", params=ENVIRONMENTS, ids=lambda pair: pair[1].split()[0])
def old(request, tmp_path_factory):
    """A folder with an old environment, the models that it saved, and their predictions."""
    folder = tmp_path_factory.mktemp("old")
    python = create_environment(folder / "env", *request.param)
    loans(800, seed=1).to_csv(folder / "train.csv", index=False)
    TABLE.to_csv(folder / "table.csv", index=False)
    script = Path(__file__).with_name("old_models.py").read_text(encoding="utf-8")
    subprocess.run([python, "-c", script], cwd=folder, check=True)
    (folder / "version").write_text(re.search(r"==(\S+)", request.param[1])[1])
    return folder


@pytest.fixture(autouse=True)
def no_hosts_left():
    yield
    stop_hosts()


def entry(old, name, **settings):
    return {"name": f"old {name}", "file": str(old / f"{name}.joblib"), **settings}


def names(old):
    return sorted(path.stem for path in old.glob("*.joblib"))


def test_every_pipeline_gives_its_own_predictions_in_its_environment(old):
    own = pd.read_csv(old / "predictions.csv")
    models = opened(
        TABLE, models=[entry(old, name, environment=str(old / "env")) for name in names(old)]
    ).models
    assert len(models) == 13
    for name in names(old):
        assert models[f"old {name}"].scores == pytest.approx(own[f"{name} probability"], abs=1e-9)
        assert (models[f"old {name}"].decisions == own[f"{name} decision"]).all()
    card = " ".join(models["old tree"].card.checks)
    assert f"saved by scikit-learn {(old / 'version').read_text()}" in card and sklearn.__version__ in card
    assert str(old) not in card


def test_without_its_environment_every_pipeline_is_refused_with_both_versions(old):
    versions = rf"saved by scikit-learn {(old / 'version').read_text()}, .* by {sklearn.__version__}"
    for name in names(old):
        with pytest.raises(UserError, match=f"{versions}.*Set the model's environment"):
            opened(TABLE, models=[entry(old, name)])


def test_a_compressed_pickle_and_one_that_the_users_code_loads_are_refused_too(old, tmp_path, capsys):
    recompress = f"import joblib; joblib.dump(joblib.load('boosting.joblib'), {str(tmp_path / 'm.z')!r}, 3)"
    subprocess.run([old / "env/bin/python", "-c", recompress], cwd=old, check=True)
    load = f"joblib.load({str(old / 'bayes.joblib')!r})"
    quiet = "import joblib, warnings\nwarnings.simplefilter('ignore')\n"
    (tmp_path / "eager.py").write_text(f"{quiet}model = {load}")
    (tmp_path / "lazy.py").write_text(f"{quiet}def model(rows): return {load}.predict_proba(rows)")
    for model in ({"file": "m.z"}, {"python": "eager:model"}, {"python": "lazy:model"}):
        write_study(tmp_path, TABLE, models=[{"name": "m", **model}], analyses=["performance"])
        assert command("run", tmp_path) == 2
        assert "Set the model's environment" in capsys.readouterr().err


def test_production_scores_confirm_an_old_pickle_or_expose_it(old, tmp_path):
    fit = (
        "import joblib, pandas; from sklearn.naive_bayes import GaussianNB as R;"
        "t = pandas.read_csv('table.csv'); m = R().fit(t[['age', 'amount']], t.y);"
        f"joblib.dump(m, {str(tmp_path / 'bayes.joblib')!r}); print(*m.predict_proba(t[['age', "
        "'amount']])[:, 1])"
    )
    done = subprocess.run([old / "env/bin/python", "-c", fit], cwd=old, capture_output=True, check=True)
    scores = np.array(done.stdout.split(), float)
    models = [entry(tmp_path, "bayes", production_scores="p")]
    card = opened(TABLE.assign(p=scores), models=models).models["old bayes"].card
    assert f"saved by scikit-learn {(old / 'version').read_text()}, and run by {sklearn.__version__}." in str(
        card
    )
    with pytest.raises(UserError, match=r"scores differ.*saved by scikit-learn.*environment"):
        opened(TABLE.assign(p=scores + 0.01), models=models)
    with pytest.raises(UserError, match="only 5 held-out scores"):
        opened(TABLE.assign(p=np.where(TABLE.index < 5, scores, np.nan)), models=models)


def test_every_analysis_runs_and_the_saved_alternatives_work(old, tmp_path):
    # Women are given far higher scores, so that an alternative is sought.
    (tmp_path / "scoring.py").write_text(
        f"import joblib\nfitted = joblib.load({str(old / 'boosting.joblib')!r})\n"
        "def model(rows): return (fitted.predict_proba(rows)[:, 1] * 0.7 + 0.3 * (rows['sex'] == 'F'))"
    )
    models = [{"name": "m", "python": "scoring:model", "environment": str(old / "env/bin/python")}]
    write_study(tmp_path, TABLE, models=models, **LOAN_QUESTIONS | {"sensitive": ["sex"]})
    assert command("build", tmp_path, "--jobs", "2") == 0
    findings = published(tmp_path).where(model="m")
    computed = {finding["analysis"] for finding in findings if finding["metric"] != "status"}
    assert computed >= {"shapley", "lime", "ale", "lewis", "errors", "recourse", "fairness", "alternatives"}
    (blind,) = (tmp_path / "build/alternatives").rglob("1-sex-blind*.joblib")
    own = pd.read_csv(old / "predictions.csv")["boosting probability"]
    is_woman = TABLE["sex"] == "F"
    assert joblib.load(blind).predict_proba(TABLE)[is_woman, 1] == pytest.approx(0.7 * own[is_woman] + 0.3)


def test_a_forest_that_was_fitted_on_the_audited_rows_is_caught_in_its_environment(old, tmp_path):
    write_study(
        tmp_path,
        pd.read_csv(old / "train.csv"),
        models=[entry(old, "forest", environment=str(old / "env"))],
        analyses=["performance"],
    )
    assert command("build", tmp_path) == 0
    assert published(tmp_path).where(verdict="suspect", analysis="performance")


def test_the_workflow_creates_the_environment(old, monkeypatch):
    monkeypatch.chdir(old)
    options = ["--target", "y", "--model", "tree.joblib", "--environment", "env/bin/python", "--github"]
    assert main(["init", "table.csv", *options]) == 0
    steps = yaml.safe_load(Path(".github/workflows/audit.yml").read_text())["jobs"]["audit"]["steps"]
    install, create, build, *_ = (step["run"] for step in steps if "run" in step)
    assert "requirements.txt" not in install and build == "auditfolio build"
    assert re.search(
        rf"-m venv env\n.*pip install .*pandas==.* scikit-learn=={Path('version').read_text()}", create
    )
    python = re.search(r"version_info = (3\.\d+)", Path("env/pyvenv.cfg").read_text())[1]
    assert [step["with"]["python-version"] for step in steps if step.get("id") == "python-1"] == [python]


def test_an_environment_needs_no_pandas(tmp_path):
    python = create_environment(tmp_path / "env", sys.executable, ENVIRONMENTS[1][1].split()[0])
    np.save(tmp_path / "rows.npy", TABLE[["age", "amount", "y"]].to_numpy(float))
    fit = (
        "import joblib, numpy; from sklearn.naive_bayes import GaussianNB; t = numpy.load('rows.npy');"
        "m = GaussianNB().fit(t[:, :2], t[:, 2]); joblib.dump(m, 'bayes.joblib'); "
        "print(*m.predict_proba(t[:, :2])[:, 1])"
    )
    own = np.array(
        subprocess.run([python, "-c", fit], cwd=tmp_path, capture_output=True).stdout.split(), float
    )
    model = entry(tmp_path, "bayes", environment=str(tmp_path / "env"))
    assert opened(TABLE, models=[model], features=["age", "amount"]).models[
        "old bayes"
    ].scores == pytest.approx(own)


def test_an_environment_of_plain_python_serves_a_model_of_texts(tmp_path):
    create_environment(tmp_path / "env", sys.executable, "")
    (tmp_path / "scoring.py").write_text(
        "def model(texts): return [0.9 if 'good' in t else 0.1 for t in texts]"
    )
    table = pd.DataFrame({"text": [f"{word} {row}" for row in range(50) for word in ("good", "bad")]})
    models = [{"name": "m", "python": "scoring:model", "environment": "env"}]
    write_study(tmp_path, table.assign(y=[1, 0] * 50), text="text", models=models, analyses=["performance"])
    assert command("build", tmp_path) == 0
    assert published(tmp_path).one("accuracy")["value"] == 1


OLD_BOOSTERS = """
import joblib, lightgbm, pandas
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

table = pandas.read_csv("table.csv")
x = table[["income", "amount", "age"]]
with_job = x.assign(job=table["job"].astype("category"))
trees = lambda: lightgbm.LGBMClassifier(n_estimators=10, verbose=-1)
fits = {
    "lightgbm": (trees(), with_job),
    "pipeline": (make_pipeline(trees()), x),
    "search": (GridSearchCV(trees(), {"num_leaves": [4, 8]}, cv=2), x),
    "calibrated": (CalibratedClassifierCV(trees(), cv=2), x),
}
scores = {}
for name, (model, rows) in fits.items():
    joblib.dump(model.fit(rows, table["y"]), name + ".joblib")
    scores[name] = model.predict_proba(rows)[:, 1]
pandas.DataFrame(scores).to_csv("predictions.csv", index=False)
"""


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="These libraries have no wheels for this Python.")
def test_old_boosted_trees_get_their_columns_in_their_own_order(tmp_path):
    """Before 4.5, LightGBM kept the names of its columns under an attribute of its own."""
    libraries = "scikit-learn==1.5.2 pandas==2.2.3 lightgbm==4.3.0"
    python = create_environment(tmp_path / "env", sys.executable, libraries)
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    subprocess.run([python, "-c", OLD_BOOSTERS], cwd=tmp_path, check=True)
    entries = [entry(tmp_path, name, environment=str(python)) for name in names(tmp_path)]
    models = opened(TABLE, models=entries, features=["age", "amount", "income", "job"]).models
    for name, own in pd.read_csv(tmp_path / "predictions.csv").items():
        assert models[f"old {name}"].scores == pytest.approx(own, abs=1e-6)
