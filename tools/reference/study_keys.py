"""docs/study-keys.md, from the JSON Schema of a study file."""

import json
from collections.abc import Iterator
from typing import Any

from auditfolio.specs.registry import ANALYSES
from auditfolio.study import Study
from tools.reference.markdown import described, document, either, table

Schema = dict[str, Any]

INTRODUCTION = """
This page lists every key of a study file. [The study file](study-file.md) explains how to write one.

A type that ends in "or list" takes one such value, or a list of them. Where the Default column is empty, the
key is optional, and any default is in its description.
"""
ANALYSIS_KEYS = "These keys of a domain set the questions that the analyses ask, and their limits."
HEADINGS = ("Key", "Type", "Default", "Description")
TYPE_WORDS = {"string": "text", "number": "number", "integer": "integer", "boolean": "`true` or `false`"}
BOUND_WORDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
}
# A longer list of choices is left to the page that the description links to.
MAX_CHOICES = 6


def page() -> str:
    """Return the page: a table for the top level, and then one for each section."""
    study = Study.model_json_schema()
    sections = _Sections(study)
    blocks = [INTRODUCTION, "## Top level", sections.table_of(study, list(study["properties"]))]
    for name, path in sections.paths.items():
        section = study["$defs"][name]
        keys = list(section["properties"])
        blocks += [f"{'#' * (len(path) + 1)} `{path[-1]}`", described(name, section.get("description"))]
        if path == ("domains",):
            declared = dict.fromkeys(key for spec in ANALYSES.values() for key in spec.settings.model_fields)
            own = [key for key in keys if key not in declared]
            blocks += [sections.table_of(section, own), ANALYSIS_KEYS]
            keys = sorted(declared)
        blocks.append(sections.table_of(section, keys))
    return document("Study keys", "the fields of auditfolio.study.Study", blocks)


class _Sections:
    """The sections of a study. Each is named after the first key that takes it."""

    def __init__(self, study: Schema) -> None:
        self.definitions: dict[str, Schema] = study["$defs"]
        # The keys that lead from the top level to each section, by the name of its class.
        self.paths: dict[str, tuple[str, ...]] = {}
        self._find(study, ())

    def _find(self, section: Schema, path: tuple[str, ...]) -> None:
        """Add the sections below this one to `paths`, depth first. A domain's are in alphabetical order."""
        keys = sorted(section["properties"]) if path else section["properties"]
        for key in keys:
            for name in _references(section["properties"][key]):
                if name not in self.paths:
                    self.paths[name] = (*path, key)
                    self._find(self.definitions[name], (*path, key))

    def table_of(self, section: Schema, keys: list[str]) -> str:
        """Return the table of these keys of the section."""
        rows = []
        for key in keys:
            field = section["properties"][key]
            default = "required" if key in section.get("required", ()) else _default(field.get("default"))
            description = described(f"{section['title']}.{key}", field.get("description"))
            rows.append((f"`{key}`", self._type(field), default, description))
        return table(HEADINGS, rows)

    def _type(self, schema: Schema) -> str:
        """Return the type in words, with any bounds, as in "integer (at least 30)"."""
        options = list(_options(schema))
        words = []
        for option in options:
            if "items" in option and all(item in options for item in _options(option["items"])):
                words.append("list")
            elif not _is_read_as_text(option, options):
                words += self._words(option)
        bounds = [phrase.format(options[0][key]) for key, phrase in BOUND_WORDS.items() if key in options[0]]
        return either(words) + (f" ({', '.join(bounds)})" if bounds else "")

    def _words(self, option: Schema) -> list[str]:
        """Return the words for a type that is not a union: one phrase, or one for each of its choices."""
        match option:
            case {"$ref": reference}:
                key = self.paths[reference.rpartition("/")[2]][-1]
                return [f"[`{key}` keys](#{key})"]
            case {"const": choice}:
                return [f"`{choice}`"]
            case {"enum": choices}:
                return [f"`{choice}`" for choice in choices] if len(choices) <= MAX_CHOICES else ["text"]
            case {"format": "date"}:
                return ["date"]
            case {"items": item} | {"prefixItems": [item, *_]}:
                return [f"list of {self._type(item)}"]
            case {"additionalProperties": dict(value)}:
                return [f"mapping to {self._type(value)}"]
            case {"type": "object"}:
                return ["mapping"]
        return [TYPE_WORDS[option["type"]]]


def _options(schema: Schema) -> Iterator[Schema]:
    """Yield the members of a union other than null, or else the schema itself."""
    if "anyOf" in schema:
        for option in schema["anyOf"]:
            yield from _options(option)
    elif schema.get("type") != "null":
        yield schema


def _is_read_as_text(option: Schema, union: list[Schema]) -> bool:
    """Whether the union has this option only because `Text` also accepts numbers and booleans."""
    kinds = {each.get("type") for each in union}
    return option.get("type") in ("number", "boolean") and {"string", "number", "boolean"} <= kinds


def _references(schema: Schema) -> Iterator[str]:
    """Yield the names of the sections that a key takes, alone or in a list or mapping."""
    for option in _options(schema):
        if "$ref" in option:
            yield option["$ref"].rpartition("/")[2]
        elif isinstance(inner := option.get("items") or option.get("additionalProperties"), dict):
            yield from _references(inner)


def _default(value: object) -> str:
    """Return a default as a study would spell it, or "" if it is not a single value."""
    if value is None or isinstance(value, list | dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"
