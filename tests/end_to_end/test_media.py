"""Whole audits of images and texts."""

import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from media import blob_chance, blobs, reviews
from media_files import saved, shades, stacked
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import auditfolio
from auditfolio.cli import main
from auditfolio.study_file import load_study
from support import command, published, supplied, write_study

SCORING = """
import numpy as np
def blobs(images):
    return 1 / (1 + np.exp(-60 * (images[..., 4:-4, 4:-4].mean((1, 2, 3)) - 0.475)))
def shades(images):
    return 40 * images.mean((2, 3)) - 20
"""
OF_SCORES = ["performance", "thresholds", "fairness", "slices", "stability"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scoring.py").write_text(SCORING)


def with_columns(table):
    rng = np.random.default_rng(1)
    return table.assign(
        sex=rng.choice(["F", "M"], len(table)),
        weight=rng.uniform(1, 3, len(table)).round(2),
        day=rng.choice(pd.date_range("2024-01-01", "2024-12-31").strftime("%F"), len(table)),
    )


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_the_other_columns_serve_as_they_do_beside_a_column_of_scores(tmp_path, capfd):
    """The files are in the order of their classes, which is no flaw."""
    table = with_columns(blobs(600).sort_values("y", ignore_index=True))
    table["score"] = blob_chance(stacked(table["image"]))
    write_study(
        tmp_path,
        saved(table, tmp_path).assign(number=range(600)),
        image="image",
        models=[{"name": "net", "python": "scoring:blobs"}, {"name": "column", "scores": "score"}],
        sensitive=["sex"],
        weights="weight",
        time={"column": "day", "every": "quarter"},
        analyses=OF_SCORES,
    )
    assert command("build", tmp_path) == 0
    found = published(tmp_path)
    auc = found.one("auc", analysis="performance", model="net")["value"]
    assert auc == pytest.approx(
        roc_auc_score(table["y"], table["score"], sample_weight=table["weight"]), 1e-4
    )
    for analysis in OF_SCORES:
        ours, theirs = (
            [each.get("value") for each in found.where(analysis=analysis, model=name)]
            for name in ("net", "column")
        )
        assert any(ours) and ours == pytest.approx(theirs, abs=1e-3)
    assert "only its results" not in str(found)
    assert not found.where(verdict="drifted") and not found.where(verdict="suspect")
    assert not re.search(
        rb"secret\d", everything_in(tmp_path / "build/site") + str(capfd.readouterr()).encode()
    )


def test_a_second_run_reuses_all_until_one_image_changes(tmp_path, capsys):
    models = [{"name": "net", "python": "scoring:blobs"}]
    gates = {"gates": [{"analysis": "performance", "metric": "auc", "min": 0.6}]}
    write_study(
        tmp_path, saved(blobs(80), tmp_path), gates, image="image", models=models, analyses=["performance"]
    )
    assert command("build", tmp_path) == 0 and "Analysing" in str(capsys.readouterr())
    assert command("run", tmp_path) == 0 and "Analysing" not in str(capsys.readouterr())
    assert command("check", tmp_path) == 0
    # The model does not read this pixel, so no score shows the change.
    with Image.open("scans/secret5.png") as image:
        image.putpixel((0, 0), 0)
        image.save("scans/secret5.png")
    assert command("check", tmp_path) == 2 and "an image" in capsys.readouterr().err
    assert command("run", tmp_path) == 0 and "Analysing" in str(capsys.readouterr())
    assert command("explain", tmp_path, "--to", "reasons.csv") == 2
    assert "read only images" in capsys.readouterr().err


def test_the_api_takes_arrays_and_its_pages_speak_of_no_columns(tmp_path):
    table = blobs(80)
    report = auditfolio.audit(
        table, "y", image="image", models={"net": blob_chance}, analyses=OF_SCORES, jobs=1
    )
    auc = report.findings.query("metric == 'auc'")["value"].item()
    assert auc == pytest.approx(roc_auc_score(table["y"], blob_chance(stacked(table["image"]))), 1e-4)
    methods = (tmp_path / "build/pages/methods.md").read_text(encoding="utf-8")
    assert "saliency" in methods and not re.search("partial dependence|composite|whole column", methods)


def test_a_model_that_quotes_a_text_does_not_reach_a_public_log(tmp_path, monkeypatch, capfd):
    def fussy(texts):
        raise ValueError(texts[0])

    monkeypatch.setenv("CI", "true")
    write_study(
        tmp_path, reviews(80).assign(text="secret"), text="text", models=[supplied(fussy, wrap=False)]
    )
    assert command("run", tmp_path) == 2
    said = capfd.readouterr().err
    assert "ValueError" in said and "secret" not in said


WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
hidden = ("torch", "transformers", "captum")
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
from auditfolio.cli import main

print([main(["run", "--jobs", "1", "--domain", name]) for name in sys.argv[1:]])
"""


def test_without_torch_texts_and_onnx_work_and_the_rest_names_the_extra(tmp_path):
    from skl2onnx import to_onnx

    table = blobs(200)
    x = stacked(table["image"]).reshape(200, -1)
    Path("net.onnx").write_bytes(to_onnx(LogisticRegression().fit(x, table["y"]), x[:1]).SerializeToString())
    np.savez("scans.npz", x=np.stack(table["image"]), y=table["y"])
    reviews().assign(text=lambda rows: rows["text"] + " secret" + rows.index.astype(str)).to_csv("texts.csv")
    Path("net.pt").touch()
    Path("network.py").write_text("import torch.nn")
    images = {"data": "scans.npz", "image": "image", "target": "label", "analyses": ["performance"]}
    domains = {
        "texts": {"data": "texts.csv", "text": "text", "target": "y", "analyses": OF_SCORES},
        "cnn": images,
    } | {
        name: images | {"models": [{"name": "net", key: name}]}
        for key, name in (
            ("file", "net.onnx"),
            ("file", "net.pt"),
            ("python", "network:net"),
            ("huggingface", "a/b"),
        )
    }
    Path("audit.yml").write_text(yaml.safe_dump({"domains": domains}))
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *domains], capture_output=True, text=True)
    assert done.stdout.endswith("[0, 2, 0, 2, 2, 2]\n") and done.stderr.count("the extra [torch]") == 4
    assert not re.search(rb"secret\d", everything_in(tmp_path / "build/artifacts") + done.stderr.encode())


def written(*options):
    assert main(["init", *options]) == 0
    study = load_study("audit.yml")
    (domain,) = study.domains.values()
    assert not re.search(
        "LEWIS|ecourse|leak|exclude|Four models", Path("audit.yml").read_text(encoding="utf-8")
    )
    assert ("shortcuts", "suspect") in [(gate.analysis, *np.ravel(gate.verdict)) for gate in study.gates]
    return domain


def installs():
    jobs = yaml.safe_load(Path(".github/workflows/audit.yml").read_text())["jobs"]
    return next(step["run"] for step in jobs["audit"]["steps"] if "run" in step)


def test_init_finds_the_classes_of_a_folder(tmp_path):
    table = shades()
    saved(table, tmp_path / "scans", [f"{'abc'[y]}/{row}.png" for row, y in enumerate(table["y"])])
    domain = written("scans", "--model", "scoring:shades", "--size", "8", "--github")
    assert (domain.target.column, domain.target.task, domain.image.size) == ("label", "multiclass", [8])
    assert "torch" not in installs()


def test_init_sets_one_part_of_a_key_beside_the_others():
    table = blobs(80)
    np.savez("scans.npz", x=np.stack(table["image"]).astype(np.uint16) * 16, y=table["y"])
    domain = written("scans.npz", "--model", "scoring:blobs", "--size", "16", "--set", "image.bits=12")
    assert (domain.image.size, domain.image.bits) == ([16], 12)


def test_init_takes_an_npz_and_the_workflow_installs_the_extra():
    table = blobs(80)
    np.savez("scans.npz", x=np.stack(table["image"]), y=table["y"])
    domain = written("scans.npz", "--model", "scoring:blobs", "--positive", "1", "--threshold", "0.3")
    assert (domain.target.kind, domain.models[0].threshold) == ("binary", 0.3)
    Path("scoring.py").write_text("from torch import nn")
    assert main(["init", "--github"]) == 0 and '"auditfolio[torch] @ ${SOURCE' in installs()


def test_init_says_which_of_two_folders_it_took_for_positive(tmp_path, capsys):
    table = blobs(80)
    saved(table, tmp_path / "scans", [f"{['clear', 'ill'][y]}/{row}.png" for row, y in enumerate(table["y"])])
    rarer = ["clear", "ill"][table["y"].value_counts().idxmin()]
    assert written("scans", "--model", "scoring:blobs", "--positive-class", str(int(rarer == "ill")))
    assert f"The rarer class, {rarer!r}" in capsys.readouterr().out


def test_init_takes_texts_and_a_saved_pipeline():
    table = with_columns(reviews())
    table.to_csv("t.csv", index=False)
    joblib.dump(
        make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(table["text"], table["y"]), "m.joblib"
    )
    assert written("t.csv", "--target", "y", "--text", "text", "--sensitive", "sex").models[0].name == "tfidf"
    Path("audit.yml").unlink()
    domain = written("t.csv", "--text", "text", "--model", "m.joblib")
    assert (domain.target.kind, domain.models[0].file) == ("no_outcome", "m.joblib")


def test_init_points_out_images_and_texts_that_it_was_not_told_of(tmp_path, capsys):
    saved(blobs(200), tmp_path).to_csv("t.csv", index=False)
    assert main(["init", "t.csv", "--target", "y"]) == 2 and "--image image" in capsys.readouterr().err
    with_columns(reviews()).to_csv("t.csv", index=False)
    assert main(["init", "t.csv", "--target", "y"]) == 0
    assert re.findall(r"--\w+ \w+", capsys.readouterr().out) == ["--text text"]
