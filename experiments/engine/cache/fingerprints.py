"""Fingerprint a domain's inputs, to detect changes without parsing its table or importing its models."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.experiments.data.readers.sources import locate, sha256
from auditfolio.experiments.engine.cache import keys
from auditfolio.schema import resolved
from auditfolio.specs.registry import ANALYSES, MODELS, spec_module
from auditfolio.study import Study

OUR_CODE = "the code of auditfolio or of a package that extends it"


def sources(
    study: Study, name: str, data: Path | None, code: list[str], download: bool = True
) -> dict[str, str]:
    """Return the digest of each table, saved model and piece of code, keyed by a description of it.

    `code` lists the user's modules. Missing files are left out, but with `download` a table is fetched if
    necessary, and raises UserError if it cannot be found.
    """
    domain = study.domains[name]
    paths = {}
    for key, source in (("data", domain.data), ("test_data", domain.test_data)):
        if source and source.file:
            ignored_errors = () if download else (UserError,)
            with suppress(*ignored_errors):
                unverified = source if download else source.model_copy(update={"sha256": None})
                paths[f"the table under {key}"] = locate(unverified, study.folder, data, download)
    paths |= {
        f"the model {model.name}": resolved(study.folder, model.file) for model in domain.models if model.file
    }
    paths |= {f"the module {file}": study.folder / file for file in code}
    digests = {what: sha256(path) for what, path in paths.items() if path.exists()}
    return digests | {OUR_CODE: _digest(sorted(_our_code(study, name)))}


def stamp(study: Study, name: str, digests: dict[str, str]) -> str:
    """Return a domain's fingerprint: of its settings, its `sources` (`digests`), the packages and Python."""
    return _digest([study.digest(name), digests, _installed(), sys.version])


def _our_code(study: Study, name: str) -> Iterator[str]:
    """Yield digests of auditfolio's own code, and of the extensions that the domain can use."""
    root = Path(str(files("auditfolio")))
    domain = study.domains[name]
    packages = ("specs", "gates", "results", "experiments")
    folders = [Path(str(files(f"auditfolio.{package}"))) for package in packages]
    yield from map(
        sha256, [*root.glob("*.py"), *(file for folder in folders for file in folder.rglob("*.py"))]
    )
    for analysis in (analysis for analysis in domain.analyses if ANALYSES[analysis].run):
        yield from map(keys.source, (ANALYSES[analysis].run, spec_module(analysis)))
    yield from (keys.source(spec.fit) for spec in MODELS.values() if spec.fit)


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _installed() -> list[str]:
    """Return each installed package's name and version, since a saved model may depend on any."""
    names = set()
    for folder in sys.path:
        with suppress(OSError):
            names |= {path.name for path in Path(folder).glob("*.dist-info")}
    return sorted(names)
