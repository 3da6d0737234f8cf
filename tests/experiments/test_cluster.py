import shutil
import subprocess
import sys

from distributed import Client, LocalCluster

from auditfolio.experiments.engine import cluster
from support import LOAN_QUESTIONS, command, loans, published, write_study

SCORING = """
class Model:
    def predict_proba(self, frame):
        return (frame["amount"] / 8000).to_numpy()

model = Model()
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
    deal = cluster.on_cluster

    def deal_and_lose_a_worker(address, work):
        # From here on the study's files are gone, for the workers as for us.
        for name in ("scoring.py", "table.csv", "test.csv"):
            (home / name).unlink(missing_ok=True)
        for number, done in enumerate(deal(address, work)):
            if number == 1:
                workers[0].kill()
            yield done

    monkeypatch.setattr(cluster, "on_cluster", deal_and_lose_a_worker)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        address = scheduler.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        start += ["--no-nanny", "--no-dashboard", "--nthreads", "1"]
        workers = [subprocess.Popen(start, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=90)
            assert command("build", home, "--scheduler", address) == 0
            assert workers[0].poll() is not None
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert published(home) == expected
