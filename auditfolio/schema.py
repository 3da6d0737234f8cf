"""The base class and the field types of a study file's sections.

The docstring of a section, and the string under each of its fields, are written in Markdown for the study's
author. They appear in `auditfolio schema` and, after `make docs`, in docs/study-keys.md.
"""

import ast
import inspect
import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from auditfolio.errors import suggest

# A string. Numbers, booleans and paths are accepted, and converted.
Text = Annotated[
    str,
    BeforeValidator(
        lambda value: str(value) if isinstance(value, int | float | Path) else value,
        json_schema_input_type=str | float | bool,
    ),
]


def one_or_many(item: Any) -> BeforeValidator:
    """Return a validator that wraps anything but a list or tuple in a list. `item` is for the JSON Schema."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=item | list[item],
    )


Texts = Annotated[list[Text], one_or_many(Text)]
RowNumbers = Annotated[list[int], one_or_many(int)]


def _import_path(text: str) -> str:
    """Return the text unchanged. Raises ValueError unless it has the form "module:name"."""
    module, _, name = text.partition(":")
    if not (module and name):
        raise ValueError('write it as "module:name", such as "scoring:model"')
    return text


ImportPath = Annotated[str, AfterValidator(_import_path)]


def resolved(folder: Path, name: str) -> Path:
    """Return the path `name` from a study, with `~` expanded. A relative path starts at `folder`."""
    # Path.expanduser would raise for a user who does not exist.
    return folder / os.path.expanduser(name)  # noqa: PTH111


def short_for(key: str, section: type) -> BeforeValidator:
    """Return a validator that reads a bare string as `{key: string}`, as in `target: status`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | Path) else value,
        json_schema_input_type=str | section,
    )


def _field_docstrings(section: type) -> dict[str, str]:
    """Return the string under each field that the class itself declares, or {} if its source is not found."""
    try:
        module = ast.parse(inspect.getsource(sys.modules[section.__module__]))
    except (KeyError, OSError, TypeError):
        return {}
    classes = {node.name: node.body for node in module.body if isinstance(node, ast.ClassDef)}
    docstrings = {}
    for statements in pairwise(classes.get(section.__qualname__, [])):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docstrings[name] = " ".join(text.split())
    return docstrings


def _describe_keys(schema: dict[str, Any], section: type) -> None:
    """Add each field's docstring to the section's JSON Schema, unless the field has a `description`.

    Pydantic's `use_attribute_docstrings` would parse the source at import, and so slow every command down.
    """
    for base in section.__mro__:
        if issubclass(base, Section):
            for name, text in _field_docstrings(base).items():
                schema["properties"].get(name, {}).setdefault("description", text)


class Section(BaseModel):
    """The base of a study file's sections. It is frozen, and refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=_describe_keys
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        """Refuse unknown keys with a suggestion, and drop null values so that their defaults apply.

        None is read as an empty section. Anything else that is not a dict passes through.
        """
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Unpickle, with defaults for the fields that older pickles (of saved alternatives) lack."""
        fields = type(self).model_fields
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in fields.items()
            if not field.is_required()
        }
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    def _need_one_of(self, *keys: str) -> None:
        """Raise ValueError unless exactly one of these fields has a non-empty value."""
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")
