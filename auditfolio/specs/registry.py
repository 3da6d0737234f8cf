"""Every analysis and trained model: the built-in ones, and those that installed packages add."""

import importlib
import pkgutil
import sys
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any, TypeVar

from auditfolio.errors import quote_error
from auditfolio.specs import analyses, models
from auditfolio.specs.spec import DATA, MEDIUM_WORDS, Analysis, Medium, Metric, TrainedModel, Verdict
from auditfolio.verdicts import VerdictName

S = TypeVar("S", Analysis, TrainedModel)

# The module of each plug-in's spec, by its entry point group and its name.
_ADDED_BY: dict[tuple[str, str], str] = {}


def _find(package: ModuleType, group: str, kind: type[S]) -> dict[str, S]:
    """Return the specs of the package's modules and of the entry point group, by name.

    They are sorted by `order`, and then by name. A plug-in is left out, with a warning on stderr, if it fails
    to load, is not a `kind`, or has a name that is taken or is no identifier. The other plug-ins' modules are
    recorded in `_ADDED_BY`.
    """
    names = [f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__)]
    found: dict[str, S] = {spec.name: spec for spec in (importlib.import_module(name).SPEC for name in names)}
    for entry in entry_points(group=group):
        # A broken package must not stop studies that do not use it. One that does is told of an unknown name.
        try:
            spec = entry.load()
            if not isinstance(spec, kind) or spec.name in found or not spec.name.isidentifier():
                raise TypeError(f"it must be a {kind.__name__} whose name is new, and is an identifier")
        except Exception as error:
            print(f"auditfolio: leaving out {entry.value}: {quote_error(error)}", file=sys.stderr)
        else:
            found[spec.name] = spec
            _ADDED_BY[group, spec.name] = entry.module
    return dict(sorted(found.items(), key=lambda item: (item[1].order, item[0])))


ANALYSES = _find(analyses, "auditfolio.analyses", Analysis)
MODELS = _find(models, "auditfolio.models", TrainedModel)
# By the names of their files: the analyses, and their variants for images and texts.
BY_STEM = {
    variant.stem: variant for spec in ANALYSES.values() for variant in map(spec.for_medium, MEDIUM_WORDS)
}
BASELINES = [name for name, spec in MODELS.items() if spec.role == "baseline"]
# Every value that a finding's `analysis` can have, with its spec.
REPORTERS = {DATA.name: DATA, **ANALYSES}


def models_for(medium: Medium, role: str | None = None) -> list[str]:
    """Return the names of the trainable models for this medium and, if it is given, this role."""
    return [name for name, spec in MODELS.items() if spec.medium == medium and role in (None, spec.role)]


DEFAULT_MODELS = models_for("table", "default")


def spec_module(analysis: str) -> str:
    """Return the name of the module that defines the analysis's spec."""
    return _ADDED_BY.get(("auditfolio.analyses", analysis), f"{analyses.__name__}.{analysis}")


def metric_of(analysis: str | None, name: str) -> Metric[Any] | None:
    """Return the metric's spec, or None if it is unknown, as from a missing plug-in or a later release."""
    return REPORTERS[analysis].by_name.get(name) if analysis in REPORTERS else None


def verdict_of(analysis: str | None, metric: str, name: VerdictName | None) -> Verdict | None:
    """Return the verdict's spec, or None if the analysis, metric or verdict is unknown."""
    spec = metric_of(analysis, metric)
    return spec.verdict(name) if spec else None
