"""Tell that nothing a domain rests on has changed, without reading its table or importing its models."""

import hashlib
import json
import sys
from contextlib import suppress
from pathlib import Path

import auditfolio
from auditfolio import experiments
from auditfolio.experiments.data.sources import locate, sha256
from auditfolio.schema import resolved
from auditfolio.study import Study


def stamp(study: Study, name: str, data: Path | None, code: list[str], download: bool = True) -> str:
    """`code` lists the user's modules that the last run imported."""
    domain = study.domains[name]
    tables = [
        locate(source, study.folder, data, download)
        for source in (domain.data, domain.test_data)
        if source and source.file
    ]
    models = [resolved(study.folder, model.file) for model in domain.models if model.file]
    ours = [*Path(auditfolio.__path__[0]).glob("*.py"), *Path(experiments.__path__[0]).rglob("*.py")]
    files = [*tables, *models, *(study.folder / file for file in code), *sorted(ours)]
    digests = [sha256(file) if file.is_file() or file.is_dir() else None for file in files]
    parts = [domain.model_dump_json(), study.seed, digests, _installed(), sys.version]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _installed() -> list[str]:
    """Every package with its version, since a saved model may rest on any of them."""
    names = set()
    for folder in sys.path:
        with suppress(OSError):
            names |= {path.name for path in Path(folder).glob("*.dist-info")}
    return sorted(names)
