"""`auditfolio report`, as HTML. The browser tests print it."""

import hashlib
import html
import io
import re

import pytest
import yaml
from PIL import Image
from pypdf import PdfReader, PdfWriter

from auditfolio.cli import main
from auditfolio.site_builder.output.report_file import is_unmodified_report, with_checksum
from support import MARKUP, command, loan_risk, loans, write_study

AUC_GATE = {"analysis": "performance", "metric": "auc", "min": 0.7, "interval": True}
DOMAIN = {
    "intended_use": "Triage only.",
    "models": [{"name": name, "scores": name, "threshold": 0.4} for name in ("old", "new")],
    "sensitive": ["sex"],
    "strata": ["job"],
}
INTRODUCTION = (
    "# Scope\n\nSee [the data](datasets.md).\n\n## Human oversight\n\nA clerk reviews each refusal.\n"
    "\n## Cybersecurity\n\nTBD\n\n## Risk management\n"
)


def write(folder, table=None, **study):
    table = loans(3000) if table is None else table
    table = table.assign(old=lambda rows: loan_risk(rows.assign(amount=3000)), new=loan_risk)
    (folder / "about.md").write_text(INTRODUCTION, encoding="utf-8")
    (folder / "policy.md").write_text("# Policy\n\n![The process](process.png)\n", encoding="utf-8")
    Image.new("RGB", (4, 4)).save(folder / "process.png")
    site = {"introduction": "about.md", "pages": {"Policy": ["policy.md", "process.png"]}}
    write_study(folder, table, {"gates": [AUC_GATE], "site": site} | study, **DOMAIN)


def report_of(folder):
    assert command("run", folder) == 0
    assert command("report", folder, "--to", str(folder / "report.html")) == 0
    return (folder / "report.html").read_text(encoding="utf-8")


def markup_of(report):
    return re.sub(r"<(script|style)\b.*?</\1>", "", report, flags=re.DOTALL)


def text_of(report):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup_of(report))).split())


def id_of(report):
    return re.search(r"Audit id (\w+)", text_of(report))[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write(folder)
    return folder, report_of(folder)


def test_it_needs_no_other_file_and_sends_the_reader_to_no_page(built):
    markup = markup_of(built[1])
    addresses = [html.unescape(each) for each in re.findall(r'(?:href|src)="([^"]*)"', markup)]
    assert all(address.startswith(("#", "data:image/png")) for address in addresses)
    assert all(f'id="{address[1:]}"' in markup for address in addresses if address.startswith("#"))
    assert "<script src" not in built[1] and any(address.startswith("data:") for address in addresses)
    assert not re.search(r"\b(page|model card|Download|compliant)\b", text_of(built[1]))


def test_it_has_the_criteria_first_and_the_evidence_for_every_model(built):
    text = text_of(built[1])
    assert text.index("AUC at least 0.7, over the whole interval") < text.index("Contents")
    assert len(re.findall(r"(old|new): 0\.\d+ \(95% CI", text[: text.index("Contents")])) == 2
    expected = [
        "Triage only.",
        "A clerk reviews each refusal.",
        "Confusion matrix",
        "ROC curve",
        "Calibration curve",
    ]
    expected += ["Decision curve", "forest plot", "Paired comparison", "Limits of this audit", "Approved by"]
    expected += [f"{part} of {model}" for part in ("Operating point", "Fairness") for model in ("old", "new")]
    assert [words for words in expected if words not in text] == []


def test_a_breached_limit_is_in_the_summary_and_an_accepted_one_is_not_shown_as_passed(tmp_path):
    gates = [AUC_GATE | {"min": 0.99}, {"analysis": "performance", "metric": "npv", "min": 0.99}]
    owner = {"reason": "Known.", "by": "Lead", "until": "2999-01-01"}
    write(tmp_path, gates=gates, accepted=[{"analysis": "performance", "metric": "npv", **owner}])
    text = text_of(report_of(tmp_path))
    assert "1 of 2 acceptance criteria did not pass. Another 1 passed only because" in text
    assert "Criterion not met: AUC at least 0.99" in text and "Criterion not met: NPV" not in text
    assert "passed" not in text[text.index("1 Acceptance criteria") : text.index("Contents")]


def test_a_study_chooses_which_of_its_pages_the_report_includes(built, tmp_path):
    write(tmp_path, report={"pages": []})
    assert "Policy" in text_of(built[1]) and "Policy" not in text_of(report_of(tmp_path))


def test_the_appendix_cites_only_what_the_report_has(built):
    rows = dict(re.findall(r'<tr><th scope="row">([^<]+)</th><td>[^<]+</td><td>(.*?)</td></tr>', built[1]))
    cited = {html.unescape(item): text_of(cell) for item, cell in rows.items()}
    assert "The author's text: “Human oversight”" in cited["2(e)"]
    assert cited["2(h)"] == cited["5"] == "Not covered."
    assert "Fairness" in cited["2(g)"] and "Not covered: test logs" in cited["2(g)"]
    assert "Shapley" not in cited["2(b)"]


def test_the_audit_id_follows_from_the_listed_digests(built):
    folder, report = built
    digests = re.findall(r"<code>([0-9a-f]{64})</code>", markup_of(report))
    assert hashlib.sha256((folder / "table.csv").read_bytes()).hexdigest() in digests
    assert id_of(report) == hashlib.sha256("".join(f"{each}\n" for each in digests).encode()).hexdigest()[:16]


def test_the_audit_id_changes_with_the_data_or_the_study_and_not_with_the_folder(built, tmp_path):
    ids = []
    for change in ({}, {"table": loans(3000, seed=1)}, {"gates": [AUC_GATE | {"min": 0.6}]}):
        write(tmp_path, **change)
        ids.append(id_of(report_of(tmp_path)))
    assert ids[0] == id_of(built[1]) and len(set(ids)) == 3


def test_a_study_replaces_the_mapping_and_the_signatures_and_its_words_stay_text(tmp_path, capsys):
    item = {"item": "V.1", "asks": MARKUP, "evidence": ["performance"]}
    (tmp_path / "map.yml").write_text(
        yaml.safe_dump({"title": "Our policy", "items": [item]}), encoding="utf-8"
    )
    accepted = [{"analysis": "performance", "reason": MARKUP, "by": MARKUP, "until": "2999-01-01"}]
    write(tmp_path, report={"mapping": "map.yml", "signatures": [MARKUP]}, accepted=accepted, title=MARKUP)
    report = report_of(tmp_path)
    assert "Appendix: Our policy" in text_of(report) and "Annex IV" not in text_of(report)
    assert "<img src=x" not in report and text_of(report).count(MARKUP) >= 5
    wrong = {"title": "Our policy", "items": [item | {"evidence": ["fairnes"]}]}
    (tmp_path / "map.yml").write_text(yaml.safe_dump(wrong), encoding="utf-8")
    assert command("run", tmp_path) == 2
    assert "Did you mean 'fairness'" in capsys.readouterr().err


@pytest.mark.parametrize("change", [{"table": loans(3000, seed=1)}, {"gates": []}, {"title": "Another"}])
def test_a_build_that_is_out_of_date_gives_no_report(tmp_path, capsys, change):
    write(tmp_path)
    assert command("run", tmp_path, "--analysis", "performance") == 0
    write(tmp_path, **change)
    assert command("report", tmp_path, "--to", str(tmp_path / "report.html")) == 2
    assert "Run `auditfolio build` first" in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("report.pdf", "needs Chrome or Chromium"), ("audit.yml", "ends in .pdf or .html")]
)
def test_what_cannot_be_written_gets_a_clear_error(built, tmp_path, monkeypatch, capsys, name, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHROMIUM", str(tmp_path / "missing"))
    assert main(["report", "--out", str(built[0] / "build"), "--to", name]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_only_an_unmodified_report_is_replaced(built, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "report.html"
    arguments = ["report", "--out", str(built[0] / "build"), "--to", str(path)]
    path.write_bytes(with_checksum(b"An earlier report"))
    assert main(arguments) == 0
    written = path.read_bytes()
    assert b"Triage only" in written and is_unmodified_report(written)
    for content in (b"My notes", written + b"Signed", written.replace(b"Triage only", b"Approved")):
        path.write_bytes(content)
        assert main(arguments) == 2 and "signed or edited" in capsys.readouterr().err
        assert path.read_bytes() == content


def test_a_pdf_stays_valid_with_its_checksum_and_an_incremental_update_is_noticed():
    def saved(writer):
        writer.write(file := io.BytesIO())
        return file.getvalue()

    blank = PdfWriter()
    blank.add_blank_page(100, 100)
    report = with_checksum(saved(blank))
    assert len(PdfReader(io.BytesIO(report), strict=True).pages) == 1 and is_unmodified_report(report)
    # A signature is appended in the same way, and leaves the earlier bytes as they are.
    update = PdfWriter(io.BytesIO(report), incremental=True)
    update.add_metadata({"/Author": "The validator"})
    signed = saved(update)
    assert signed.startswith(report) and not is_unmodified_report(signed)
