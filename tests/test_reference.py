import json
import re
import subprocess
import sys

import pytest
from pydantic import Field, create_model

from auditfolio import cli
from auditfolio.schema import Section
from auditfolio.specs.settings import Effort
from auditfolio.strict_yaml import parse_yaml
from auditfolio.study import Study
from tools.reference import DOCS, commands, pages, python_api, study_keys
from tools.reference.markdown import Undescribed


class Inner(Section):
    """An inner section."""

    size: int = Field(3, ge=1)
    """The size."""


class Outer(Section):
    inner: Inner = Inner()
    """A description of
    two lines."""

    given: int = Field(0, description="Given to Field.")
    """Not used."""

    bare: int = 0


def test_the_generated_pages_are_current():
    # This also raises for any key, option or public name that has no description.
    for name, text in pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "Run `make docs`."


def test_the_pages_do_not_depend_on_the_terminal_or_the_current_folder(monkeypatch, tmp_path):
    expected = commands.page()
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audit.yml").touch()
    assert commands.page() == expected


def test_a_key_is_described_by_the_string_under_it():
    keys = Outer.model_json_schema()["properties"]
    assert keys["inner"]["description"] == "A description of two lines."
    assert keys["given"]["description"] == "Given to Field."
    assert "description" not in keys["bare"]


def test_a_section_with_no_source_keeps_its_inherited_descriptions():
    made = create_model("Made", __base__=Effort, __module__="nowhere", extra=(int, 0))
    assert "description" in made.model_json_schema()["properties"]["rows"]


def test_a_key_with_no_description_is_refused(monkeypatch):
    monkeypatch.setattr(study_keys, "Study", Outer)
    with pytest.raises(Undescribed, match=r"Outer\.bare"):
        study_keys.page()


def test_an_option_with_no_description_is_refused(monkeypatch):
    monkeypatch.setattr(cli, "DATA_HELP", None)
    with pytest.raises(Undescribed, match="build --data"):
        commands.page()


def test_an_argument_with_no_description_is_refused(monkeypatch):
    monkeypatch.setattr("auditfolio.api.audit.__doc__", "Audit `data`.")
    with pytest.raises(Undescribed, match="`target`"):
        python_api.api_page()


def test_the_schema_describes_every_key_without_links(capsys):
    assert cli.main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    for section in (schema, *schema["$defs"].values()):
        for described in (section, *section["properties"].values()):
            assert described["description"] and "](" not in described["description"]
    assert (
        schema["$defs"]["Domain"]["properties"]["weights"]["description"] == "The column of sampling weights."
    )


def test_no_source_is_read_for_descriptions_at_start_up():
    code = "import inspect; inspect.getsource = lambda _: exit(3); import auditfolio.cli"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_extension_api_has_what_the_example_extension_imports():
    page = python_api.extension_page()
    for path in (DOCS.parent / "tests/extension/audit_extras").glob("*.py"):
        for module, names in re.findall(
            r"from (auditfolio\S+) import (.+)", path.read_text(encoding="utf-8")
        ):
            for name in names.split(", "):
                assert f"from {module} import {name}\n" in page or f"from {module}.{name} import" in page


def test_the_whole_studies_in_the_manual_are_valid():
    page = (DOCS / "study-file.md").read_text(encoding="utf-8")
    studies = re.findall(r"```yaml\n(domains:.*?)```", page, re.DOTALL)
    assert len(studies) > 3
    for text in studies:
        Study.model_validate(parse_yaml(text, "study-file.md"))
