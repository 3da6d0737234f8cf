"""`auditfolio init`: a short, commented study for a table."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from auditfolio import templates
from auditfolio.errors import UserError
from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.survey import survey
from auditfolio.study import Domain
from auditfolio.study_file import parse_yaml, validate_study

STUDY = Path("audit.yml")
WORKFLOW = Path(".github/workflows/audit.yml")


def init(
    table: Path | None, target: dict[str, Any], sensitive: list[str], settings: list[str], github: bool
) -> list[Path]:
    """Returns the files written. Nothing is written unless all can be, and the study loads."""
    wanted = [STUDY] * bool(table) + [WORKFLOW] * github
    if not wanted or (table and not target["column"]):
        raise UserError("Name a table and its outcome: auditfolio init TABLE --target COLUMN.")
    for path in wanted:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, and init never overwrites. Edit it, or move it away.")
    texts = [_study(table, target, sensitive, settings)] if table else []
    texts += [_render("workflow.yml.j2", source=_install_source())] if github else []
    for path, text in zip(wanted, texts, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return wanted


def _study(table: Path, target: dict[str, Any], sensitive: list[str], settings: list[str]) -> str:
    given: dict[str, Any] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise UserError(f"--set {setting}: write KEY=VALUE, such as encoding=latin-1.")
        given[key] = value if value in (",", "?", "|", "-") else parse_yaml(value, f"--set {key}")
    inside = table.resolve().is_relative_to(Path.cwd())
    data = (table.resolve().relative_to(Path.cwd()) if inside and table.is_absolute() else table).as_posix()
    name = table.name.partition(".")[0] or "table"
    draft = {"data": data, "target": target, "sensitive": sensitive} | given
    study = validate_study({"domains": {name: draft}}, Path.cwd(), "init")
    try:
        found = survey(study.domains[name], Path.cwd())
        columns = found.columns | given.pop("columns", {})
        extra = found.settings | ({"columns": columns} if columns else {}) | given
        for key in ("data", "target", "sensitive"):
            extra.pop(key, None)
        kept_out = _kept_out(domain := study.domains[name])
        if kept_out:
            extra.pop("exclude", None)
        context = {
            "found": found,
            "extra": extra,
            "kept_out": kept_out,
            "analyses": domain.analyses,
            "has_features": True,
        }
        text = _render("study.yml.j2", name=name, data=data, **context)
        audit = open_audit(validate_study(parse_yaml(text, str(STUDY)), Path.cwd(), "init"), name, None)
        if not audit.dataset.features:
            text = _render("study.yml.j2", name=name, data=data, **context | {"has_features": False})
    except UserError as error:
        raise UserError(f"{error}\n(init takes a setting of the study as --set KEY=VALUE.)") from None
    return text


def _kept_out(domain: Domain) -> list[str]:
    """What to exclude so that no trained model reads a sensitive column. Listed features are the author's
    choice."""
    if domain.features or not domain.sensitive or any(model.supplied for model in domain.models):
        return []
    return list(dict.fromkeys([*domain.exclude, *domain.sensitive]))


def _render(template: str, **context: Any) -> str:
    loader = FileSystemLoader(Path(templates.__path__[0], "init"))
    environment = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _as_yaml
    return environment.get_template(template).render(context)


def _as_yaml(value: object) -> str:
    """On one line, quoted where it must be."""

    class Dumper(yaml.SafeDumper):
        # As in reading, `yes` and `10` need no quotes to stay text.
        def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
            tag = super().resolve(kind, value, implicit)
            return "tag:yaml.org,2002:str" if tag.endswith((":bool", ":int", ":float", ":timestamp")) else tag

    as_text = json.loads(json.dumps([value]), parse_int=str, parse_float=str)
    line = yaml.dump(
        as_text, Dumper=Dumper, default_flow_style=True, allow_unicode=True, width=10**9, sort_keys=False
    )
    return line.strip()[1:-1] if line.count("\n") == 1 else json.dumps(value)


def _install_source() -> str:
    """The git address that this copy came from. A bare name could fetch someone else's package."""
    origin = json.loads(distribution("auditfolio").read_text("direct_url.json") or "{}")
    address = urlsplit(origin.get("url", ""))
    if "vcs_info" not in origin or address.scheme != "https":
        return ""
    source = (
        f"git+https://{address.netloc.rpartition('@')[2]}{address.path}@{origin['vcs_info']['commit_id']}"
    )
    return source if re.fullmatch(r"[\w+:/.@~-]+", source) else ""
