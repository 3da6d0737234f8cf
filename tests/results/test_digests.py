"""What was audited has a digest that changes when it does, and only then."""

import json
import subprocess
import sys

import joblib
import numpy as np
import pytest
from media import blobs
from media_files import saved
from PIL import Image

from auditfolio.cli import main
from support import build_findings, loans, write_study

FORMULA = "1 / (1 + np.exp((3000 - rows['amount']) * {weight}))"
MODULES = {
    "when called": f"def model(rows): return {FORMULA.format(weight='np.load(FILE)[0]')}",
    "on import": (
        "class Model:\n def __init__(self): self.weights, self.tags = np.load(FILE), set('abcdefgh')\n"
        f" def predict(self, rows): return {FORMULA.format(weight='self.weights[0]')}\nmodel = Model()"
    ),
}


def provenance(folder):
    build_findings(folder)
    return json.loads((folder / "build/site/findings.json").read_text())["provenance"]["domains"]["d"]


def changes_since(folder, earlier, capsys):
    (folder / "earlier.json").write_bytes(earlier)
    build_findings(folder)
    capsys.readouterr()
    assert main(["diff", str(folder / "earlier.json"), str(folder / "build/site/findings.json")]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("environment", [None, sys.executable], ids=["in process", "in an environment"])
@pytest.mark.parametrize("loaded", MODULES)
def test_weights_that_the_users_code_loads(tmp_path, capsys, loaded, environment):
    weights = tmp_path / "weights.npy"
    np.save(weights, [0.001])
    (tmp_path / "scoring.py").write_text(f"import numpy as np\nFILE = {str(weights)!r}\n{MODULES[loaded]}")
    models = [{"name": "m", "python": "scoring:model", "environment": environment}]
    write_study(tmp_path, loans(), models=models, analyses=["performance"])
    digests = provenance(tmp_path)["models"]["m"]
    assert ("its weights" in digests) == (loaded == "on import")
    earlier = (tmp_path / "build/site/findings.json").read_bytes()
    write_study(tmp_path, loans(seed=1), models=models, analyses=["performance"])
    changes = changes_since(tmp_path, earlier, capsys)
    assert "The table changed." in changes and "The model m changed." not in changes
    assert ("The model m may have changed" in changes) == (loaded == "when called")
    write_study(tmp_path, loans(), models=models, analyses=["performance"])
    np.save(weights, [0.00101])
    assert "The model m changed." in changes_since(tmp_path, earlier, capsys)


def test_the_digests_are_the_same_in_another_process(tmp_path):
    from sklearn.ensemble import RandomForestClassifier

    table = loans().dropna()
    joblib.dump(RandomForestClassifier(5).fit(table[["age", "amount"]], table.y), tmp_path / "m.joblib")
    (tmp_path / "scoring.py").write_text(
        f"import joblib\nclass Model:\n def __init__(self): self.tags = set('abcdefgh'); "
        f"self.forest = joblib.load({str(tmp_path / 'm.joblib')!r})\n"
        " def predict(self, rows): return self.forest.predict_proba(rows[['age', 'amount']])\nmodel = Model()"
    )
    write_study(tmp_path, table, models=[{"name": "m", "python": "scoring:model"}], analyses=["thresholds"])
    subprocess.run([sys.executable, "-m", "auditfolio", "run", "--jobs", "1", "--out", "other"], cwd=tmp_path)
    manifest = json.loads((tmp_path / "other/artifacts/manifest.json").read_text())
    assert provenance(tmp_path)["models"]["m"] == manifest["domains"][0]["models"][0]["digests"]


def test_a_replaced_image_changes_the_digest_of_the_data(tmp_path, capsys):
    table = saved(blobs(80), tmp_path)
    table["p"] = np.linspace(0, 1, len(table))
    write_study(
        tmp_path, table, image="image", models=[{"name": "m", "scores": "p"}], analyses=["performance"]
    )
    before = provenance(tmp_path)
    earlier = (tmp_path / "build/site/findings.json").read_bytes()
    Image.new("L", (16, 16), 7).save(tmp_path / table["image"][0])
    assert "The images changed." in changes_since(tmp_path, earlier, capsys)
    after = provenance(tmp_path)
    assert before["tables"] == after["tables"] and before["images"] != after["images"]
    assert after["images"] in build_findings(tmp_path).files["datasets.md"].decode()
