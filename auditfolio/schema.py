"""What the sections of a study file are built from."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from auditfolio.errors import suggest

Text = Annotated[
    str,
    BeforeValidator(
        lambda value: str(value) if isinstance(value, int | float | Path) else value,
        json_schema_input_type=str | float | bool,
    ),
]


def one_or_many(item: Any) -> BeforeValidator:
    """Let a list of one go without its brackets."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=item | list[item],
    )


Texts = Annotated[list[Text], one_or_many(Text)]
RowNumbers = Annotated[list[int], one_or_many(int)]


def _import_path(text: str) -> str:
    if not all(text.partition(":")[::2]):
        raise ValueError('write it as "module:name", such as "scoring:model"')
    return text


ImportPath = Annotated[str, AfterValidator(_import_path)]


def resolved(folder: Path, name: str) -> Path:
    """A path that a study gives."""
    # Path.expanduser would raise for a user who does not exist.
    return folder / os.path.expanduser(name)  # noqa: PTH111


def short_for(key: str, section: type) -> BeforeValidator:
    """Let `target: status` stand for `target: {column: status}`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | Path) else value,
        json_schema_input_type=str | section,
    )


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Saved alternatives hold pickled settings, which lack the keys that later releases have added."""
        fields = type(self).model_fields
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in fields.items()
            if not field.is_required()
        }
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    def _need_one_of(self, *keys: str) -> None:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")
