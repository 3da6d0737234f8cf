"""docs/api-reference.md and docs/extension-api.md, from signatures, docstrings and the comments on fields.

The source is parsed, so that types appear as they are written, on every version of Python.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import auditfolio
from tools.reference.markdown import Undescribed, described, document

API_INTRODUCTION = """
This page lists what `import auditfolio` provides. [Python API](api.md) has examples.
"""
EXTENSION_INTRODUCTION = """
This page lists the classes and functions with which you add an analysis or a trained model.
[Architecture](architecture.md) explains which files to write, and `tests/extension` in the repository is a
whole example. `Dataset` and `Words` also have the properties of [`TaskTraits`](#tasktraits).
"""

# Under each heading, "module:name" within auditfolio. A class shows the members that are named after it, or
# else all of its public fields.
EXTENSION_API = {
    "Declare an analysis or a model": (
        "specs.spec:Analysis",
        "specs.spec:Metric",
        "specs.spec:Unit",
        "specs.spec:Verdict",
        "specs.spec:Topic",
        "specs.spec:Lead",
        "specs.spec:GrossFault",
        "specs.spec:TrainedModel",
        "specs.settings:Settings named_columns needed_features",
        "findings:Detail",
    ),
    "Run an analysis": (
        "experiments.context:Context dataset settings model privacy disclosure rng sample once step "
        "need_model need_media need_decisions favourable",
        "experiments.context:Result",
        "experiments.context:NotApplicable",
        "findings:Finding",
        "experiments.stats.intervals:Estimate value low high n finding",
        "experiments.stats.intervals:rate",
        "experiments.stats.intervals:mean",
    ),
    "Read the data": (
        "experiments.data.dataset:Dataset features train validation test for_publication test_within column",
        "specs.tasks:TaskTraits has_outcome has_binary_outcome is_amount",
        "experiments.data.dataset:Rows x y labelled people places weights design outcome_design with_outcome",
        "experiments.data.design:Design mean variance quantile",
        "experiments.data.column:Column name kind levels cell publishable",
        "experiments.privacy.disclosure:Disclosure outcome_rows groups bands accounts",
        "privacy_limits:Privacy min_people count_step rounded",
    ),
    "Call the audited model": (
        "experiments.models.model:Model scores decisions predict predict_with decide decide_with",
        "experiments.models.multiclass:Classifier outputs",
        "experiments.models.media.model:MediaModel shape read judge screen screen_and_confirm network",
        "experiments.models.media.model:Predictions chances decisions",
        "experiments.models.media.model:batches",
        "experiments.models.media.model:NoNetwork",
    ),
    "Put the findings into words": (
        "site_builder.results:Results words find one plot_of",
        "site_builder.text.words:Words model label value group",
        "site_builder.components.claims:Claim",
        "site_builder.components.scorecard:Question",
        "site_builder.text.quantifiers:subject",
        "site_builder.text.quantifiers:true_of",
        "site_builder.text.quantifiers:other_models",
    ),
    "Train a model": (
        "experiments.models.trained.estimators:fit_estimator",
        "experiments.models.trained.training:Fit margin description fast",
        "experiments.models.trained.training:FastForm",
        "experiments.models.media.trained:MediaFit",
    ),
}
# Every field of these modules' classes needs a description. Elsewhere, a name and a type may be enough.
FULLY_DESCRIBED = ("auditfolio.api", "auditfolio.specs.spec")
MAX_SIGNATURE_WIDTH = 100


def api_page() -> str:
    """Return the page of the names in `auditfolio.__all__`, functions first.

    Raises Undescribed if a function's docstring does not name one of its parameters.
    """
    blocks = [API_INTRODUCTION]
    for name in sorted(auditfolio.__all__, key=lambda name: name[0].isupper()):
        public = getattr(auditfolio, name)
        if inspect.isfunction(public):
            for parameter in inspect.signature(public).parameters:
                if f"`{parameter}`" not in (public.__doc__ or ""):
                    raise Undescribed(f"The docstring of {name} does not describe `{parameter}`.")
        blocks += [f"## `{name}`", *_Module(public.__module__).entry(name, [], "auditfolio")]
    return document("Python API reference", "the docstrings in auditfolio/api.py", blocks)


def extension_page() -> str:
    """Return the page of the names in EXTENSION_API."""
    blocks = [EXTENSION_INTRODUCTION]
    for heading, entries in EXTENSION_API.items():
        blocks.append(f"## {heading}")
        for entry in entries:
            path, name, *members = re.split("[: ]", entry)
            module = _Module(f"auditfolio.{path}")
            blocks += [f"### `{name}`", *module.entry(name, members, module.name)]
    return document("Extension API reference", "the names in tools/reference/python_api.py", blocks)


class _Module:
    """The source of one module."""

    def __init__(self, name: str) -> None:
        self.name = name
        spec = find_spec(name)
        assert spec and spec.origin, f"There is no module {name}."
        source = Path(spec.origin).read_text(encoding="utf-8")
        self.lines = source.splitlines()
        self.definitions = _by_name(ast.parse(source).body)

    def entry(self, name: str, members: list[str], imported_from: str) -> Iterator[str]:
        """Yield the blocks for a function, or for a class with these members, or else its public fields."""
        node = self.definitions[name]
        assert isinstance(node, ast.ClassDef | ast.FunctionDef)
        code = f"from {imported_from} import {name}"
        if isinstance(node, ast.FunctionDef):
            code += f"\n\n{_signature(node, MAX_SIGNATURE_WIDTH)}"
        yield f"```python\n{code}\n```"
        yield described(f"{self.name}.{name}", ast.get_docstring(node))
        if isinstance(node, ast.ClassDef):
            found = _by_name(node.body)
            fields = [key for key, member in found.items() if not isinstance(member, ast.FunctionDef)]
            shown = members or [key for key in fields if not key.startswith(("_", "model_config"))]
            yield "\n".join(self._member(node, found[key]) for key in shown)

    def _member(self, owner: ast.ClassDef, node: ast.stmt) -> str:
        """Return the list item for a method, property, field or member of an enumeration."""
        if isinstance(node, ast.FunctionDef):
            code = _signature(node)
            text = described(f"{self.name}.{owner.name}.{node.name}", ast.get_docstring(node))
        else:
            code = ast.unparse(node)
            text = self._field_description(owner, node)
            if isinstance(node, ast.AnnAssign) and self.name in FULLY_DESCRIBED:
                described(f"{self.name}.{owner.name}.{ast.unparse(node.target)}", text)
        return f"- `{code}`" + (f"<br>{' '.join(text.split())}" if text else "")

    def _field_description(self, owner: ast.ClassDef, field: ast.stmt) -> str:
        """Return the string under a field, or else the comment above it, or else ""."""
        match owner.body[owner.body.index(field) + 1 :]:
            case [ast.Expr(value=ast.Constant(value=str(text))), *_]:
                return text
        comment: list[str] = []
        for line in reversed(self.lines[: field.lineno - 1]):
            if not line.lstrip().startswith("#"):
                break
            comment.insert(0, line.lstrip(" #"))
        return " ".join(comment)


def _by_name(statements: list[ast.stmt]) -> dict[str, ast.stmt]:
    """Return the classes, functions and variables that the statements define. The last overload counts."""
    found: dict[str, ast.stmt] = {}
    for node in statements:
        match node:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                found[name] = node
            case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
                found[name] = node
    return found


def _signature(function: ast.FunctionDef, width: int | None = None) -> str:
    """Return a signature without `self`, with a line for each parameter if it is wider than `width`.

    A property is shown as a field.
    """
    returns = _annotation(function.returns)
    if any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list):
        return f"{function.name}: {returns}"
    parameters = list(_parameters(function.args))
    line = f"{function.name}({', '.join(parameters)}) -> {returns}"
    if width is None or len(line) <= width:
        return line
    return "\n".join([f"{function.name}(", *(f"    {each}," for each in parameters), f") -> {returns}"])


def _parameters(arguments: ast.arguments) -> Iterator[str]:
    """Yield each parameter but `self` with its type and default, and any `*` before the keyword-only ones."""

    def spelt(parameter: ast.arg, default: ast.expr | None = None) -> str:
        typed = f"{parameter.arg}: {_annotation(parameter.annotation)}"
        return f"{typed} = {ast.unparse(default)}" if default else typed

    positional = [each for each in arguments.posonlyargs + arguments.args if each.arg not in ("self", "cls")]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    yield from map(spelt, positional, defaults)
    if arguments.vararg:
        yield f"*{spelt(arguments.vararg)}"
    elif arguments.kwonlyargs:
        yield "*"
    yield from map(spelt, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        yield f"**{spelt(arguments.kwarg)}"


def _annotation(node: ast.expr | None) -> str:
    """Return a type as it is written, without the quotation marks of a forward reference."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    return ast.unparse(node) if node else "Any"
