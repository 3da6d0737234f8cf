"""Turn a user's YAML into a validated section, or into one clear message."""

import re
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from auditfolio.errors import UserError, suggest
from auditfolio.schema import Section

S = TypeVar("S", bound=Section)

MAX_DEPTH = 20
MAX_NODES = 200_000


class _Loader(yaml.SafeLoader):
    """A YAML loader that reads scalars other than null as strings, and refuses duplicate keys.

    `no`, `010` and `1.10` are often category names, so conversion is left to the schema.
    """

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Compose a mapping. Raises MarkedYAMLError if a key is given twice."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is given twice", key.start_mark)
                seen.add(key.value)
        return node


def parse_yaml(text: str, origin: str) -> Any:
    """Return the YAML's content, with scalars as strings or None.

    Raises UserError, naming `origin`, if it is malformed, repeats a key, or is too large or too deeply
    nested.
    """
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{origin} cannot be read: {error}") from None


def validate(kind: type[S], content: Any, origin: str) -> S:
    """Return the content as this kind of section. Raises UserError with `origin` and the first mistake."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{origin}: {_explain(error.errors()[0])}") from None


def _check_size(text: str) -> None:
    """Raise ValueError if the YAML nests too deeply, or has too many values once its aliases are expanded."""
    open_nodes: list[tuple[str | None, int]] = []
    size_of_anchor: dict[str | None, int] = {}
    n_nodes = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, n_nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            size_of_anchor[anchor] = n_nodes - before
        n_nodes += size_of_anchor.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH or n_nodes > MAX_NODES:
            raise ValueError(
                f"it is past the limit of {MAX_DEPTH} levels of nesting or {MAX_NODES:,} values."
            )


def _explain(error: Any) -> str:
    """Return a message for one pydantic error: where it is in the study, and what is wrong.

    List items are numbered from 1. For a value that is not among the choices, it suggests one.
    """
    # A union adds its member's type to the location, which means nothing to the author.
    steps = [step for step in error["loc"] if not re.match(r"(float|literal\[|function-)", str(step))]
    where = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if error["type"] == "missing":
        return f"{where} is required. Add it."
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "literal_error":
        options = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        problem = f"{error['input']!r} is not allowed. {suggest(str(error['input']), options)}"
    elif error["type"] in ("model_type", "dict_type"):
        problem = "expected lines of the form key: value"
    else:
        problem = f"{error['msg'][0].lower()}{error['msg'][1:]}, not {str(error['input'])[:60]!r}"
    if problem[-1] not in ".?…":
        problem += "."
    return f"{where}: {problem}" if where else problem
