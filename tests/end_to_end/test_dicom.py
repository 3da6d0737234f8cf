"""DICOM files through `init` and `build`, with no identifier in what is written or logged."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from dicom_files import UID_ROOT, dicom, hospital, write

from auditfolio.cli import main

IDENTIFIER = re.compile(rf"SECRET|{re.escape(UID_ROOT)}|\b(19\d\d|2019)-?03-?17\b|\bp[0-9a-f]{{64}}")
MODEL = """import numpy as np

def model(images):
    return 1 / (1 + np.exp(-60 * (images[..., 4:-4, 4:-4].mean((1, 2, 3)) - 0.475)))
"""
INIT = ["init", "scans", "--positive", "ill", "--model", "dicom_scoring:model"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dicom_scoring.py").write_text(MODEL)


def in_ci(*arguments):
    """The exit status and the log. It runs in a process of its own, since pytest would catch warnings."""
    command = [sys.executable, "-m", "auditfolio", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CI": "1"})
    return done.returncode, done.stdout + done.stderr


def test_init_suggests_the_tags_and_the_workflow_installs_the_extra(tmp_path):
    hospital(tmp_path / "scans").to_csv("t.csv", index=False)
    options = ["--image", "image", "--target", "y", "--model", "dicom_scoring:model", "--github"]
    assert main(["init", "t.csv", *options]) == 0
    study = Path("audit.yml").read_text(encoding="utf-8")
    for line in ("#   sex: {}", "#   age: {bands: [", "# strata: [site, scanner]", "DICOM tags say whose"):
        assert line in study
    assert "id:" not in study and "counts as one person" not in study
    assert "auditfolio[dicom]" in Path(".github/workflows/audit.yml").read_text()


def test_no_identifier_is_published_or_logged(tmp_path):
    # pydicom's warning about a malformed UID quotes it.
    hospital(tmp_path / "scans", 160, "", lambda row: {"StudyInstanceUID": f"{UID_ROOT}.0{row}"})
    status, first_log = in_ci(*INIT, "--sensitive", "sex", "--sensitive", "age", "--strata", "site")
    assert status == 0, first_log
    status, log = in_ci("build", "--jobs", "1")
    assert status == 0, log
    files = [Path("audit.yml"), *filter(Path.is_file, Path("build").rglob("*"))]
    text = html.unescape("\n".join(f"{file}\n{file.read_text('utf-8', 'ignore')}" for file in files))
    assert not IDENTIFIER.findall(text + first_log + log)
    for words in ("Mayo Clinic", "80 people, identified by DICOM PatientID", "scaled by its own window"):
        assert words in text


def test_errors_in_ci_name_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CI", "1")
    hospital(tmp_path / "scans", 40)
    cut_short = dicom(np.zeros((4, 4), np.uint8), PatientID="SECRETID", PixelData=bytes(2))
    write(cut_short, tmp_path / "scans/ill/SECRETCUT.dcm")
    assert main(INIT) == 2
    monkeypatch.setitem(sys.modules, "pydicom", None)
    assert main(INIT) == 2
    log = "".join(capsys.readouterr())
    assert "DICOM file is damaged" in log and 'pip install ".[dicom]"' in log
    assert not IDENTIFIER.findall(log)
