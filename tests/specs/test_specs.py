import re
from pathlib import Path

import pytest

from auditfolio.findings import Finding
from auditfolio.site_builder.pages.methods import FOR_TASKS, METHODS
from auditfolio.specs.registry import ANALYSES
from support import loans, opened

ROOT = Path(__file__).parents[2]


def test_an_analysis_cannot_read_a_setting_that_it_has_not_declared():
    context = opened(loans(), tolerance={"ratio": 0.9}, analyses=["fairness"]).context(None, "fairness")
    assert context.settings.tolerance.ratio == 0.9
    with pytest.raises(AttributeError):
        _ = context.settings.effort


def test_no_generic_module_names_an_analysis():
    # These are also words for other things: a module, what a spec needs, a layer of TabNet, a study's key.
    names = "|".join(set(ANALYSES) - {"errors", "baselines", "attention", "strata"})
    quoted = re.compile(
        rf"""["']({names})["']|(analyses|views)(\.| import )({names}|errors|baselines|attention|strata)\b"""
    )
    # `reasons` is a command that runs one analysis's search for its plans.
    own = {"analyses", "views", "results", "sections", "init", "reasons", "migrations.py", "starter.py"}
    sources = [
        path
        for folder in ("experiments", "site_builder", "templates")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".j2")
    ]
    for folder in ("auditfolio", "auditfolio/specs", "auditfolio/study"):
        sources += (ROOT / folder).glob("*.py")
    generic = [path for path in sources if not own & set(path.relative_to(ROOT).parts)]
    assert len(generic) > 100
    assert [path.name for path in generic if quoted.search(path.read_text(encoding="utf-8"))] == []


def test_the_manual_links_only_to_what_the_bundled_sites_publish():
    pages = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
    links = {link for text in pages.values() for link in re.findall(r"\]\(([^):#]+)[)#]", text)}
    assert len(links) > 5 and links <= set(pages)


def test_every_marker_of_a_method_page_takes_effect():
    for page in METHODS.glob("*.md"):
        assert not re.search("<!--|-->", FOR_TASKS.sub(r"\2", page.read_text(encoding="utf-8"))), page.name


def test_a_misspelt_field_of_a_finding_is_an_error():
    finding = Finding(metric="auc")
    assert finding.updated(verdict="suspect").verdict == "suspect"
    with pytest.raises(TypeError, match="verdcit"):
        finding.updated(verdcit="suspect")
