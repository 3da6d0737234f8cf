import shutil
import sys

import pandas as pd
import psutil
import yaml
from clusters import running_cluster
from media import blobs, reviews
from media_files import saved

from auditfolio.experiments.engine.execution import cluster
from support import LOAN_QUESTIONS, command, loans, published, write_study

SCORING = """
class Model:
    def predict_proba(self, frame):
        return (frame["amount"] / 8000).to_numpy()

model = Model()

def glance(images):
    return (6 * images[..., 4:12, 4:12].mean((1, 2, 3)) - 2.35).clip(0, 1)
"""


def test_a_cluster_that_loses_a_worker_and_shares_no_file_gives_the_same_findings(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "scoring.py").write_text(SCORING)
    loans(600, seed=1).to_csv(home / "test.csv", index=False)
    analyses = ["performance", "partial_dependence", "permutation_importance", "fairness", "recourse"]
    models = ["lightgbm", {"name": "own", "python": "scoring:model"}]
    write_study(home, loans(), models=models, test_data="test.csv", analyses=analyses, **LOAN_QUESTIONS)
    assert command("build", home) == 0
    expected = published(home)
    shutil.rmtree(home / "build")
    deal = cluster.Cluster.finished

    def deal_and_lose_a_worker(self):
        # From here on the study's files are gone, for the workers as for us.
        for name in ("scoring.py", "table.csv", "test.csv"):
            (home / name).unlink(missing_ok=True)
        for number, done in enumerate(deal(self)):
            if number == 6:
                workers[0].kill()
            yield done

    monkeypatch.setattr(cluster.Cluster, "finished", deal_and_lose_a_worker)
    with running_cluster(tmp_path) as (address, workers):
        assert command("build", home, "--scheduler", address) == 0
        assert workers[0].poll() is not None
    assert published(home) == expected


def test_every_kind_of_task_gives_the_same_findings_on_a_cluster(tmp_path):
    table, home = loans(600), tmp_path / "home"
    home.mkdir()
    (home / "scoring.py").write_text(SCORING)
    table.assign(size=pd.qcut(table.amount, 3, list("SML")), weight=1 + table.age % 3).to_csv(
        home / "table.csv", index=False
    )
    reviews(300).to_csv(home / "reviews.csv", index=False)
    saved(blobs(120), home).to_csv(home / "scans.csv", index=False)
    analyses = ["performance", "fairness", "shapley"]
    usual = {"data": "table.csv", "sensitive": ["sex"], "effort": {"rows": 60}, "analyses": analyses}
    trained = usual | {"models": ["lightgbm"], "features": ["income", "job", "y"]}
    media = {"target": "y", "effort": {"rows": 30}, "analyses": ["performance", "shortcuts"]}
    domains = {
        "amount": trained | {"target": {"column": "amount", "task": "regression"}, "weights": "weight"},
        "classes": trained | {"target": {"column": "size", "task": "multiclass"}},
        "decisions": usual
        | {"target": {"positive_is": "good"}, "models": [{"name": "own", "python": "scoring:model"}]},
        "texts": media | {"data": "reviews.csv", "text": "text"},
        "images": media
        | {"data": "scans.csv", "image": "image", "models": [{"name": "own", "python": "scoring:glance"}]},
    }
    (home / "audit.yml").write_text(yaml.safe_dump({"domains": domains}))
    assert command("build", home) == 0
    expected = published(home)
    assert {found["domain"] for found in expected if "value" in found} == set(domains)
    shutil.rmtree(home / "build")
    with running_cluster(tmp_path) as (address, _):
        assert command("build", home, "--scheduler", address) == 0
    assert published(home) == expected


def test_a_model_in_its_own_environment_runs_on_a_cluster_and_leaves_no_process(tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING)
    models = [{"name": "own", "python": "scoring:model", "environment": sys.executable}]
    write_study(tmp_path, loans(), models=models, analyses=["performance", "ale"])
    with running_cluster(tmp_path) as (address, workers):
        assert command("build", tmp_path, "--scheduler", address) == 0
        children = [child for worker in workers for child in psutil.Process(worker.pid).children()]
        assert not any("host.py" in " ".join(child.cmdline()) for child in children)
    assert published(tmp_path).where(analysis="ale", feature="amount")
