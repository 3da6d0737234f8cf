"""Read and write the artifacts, exact figures and cached models under an output folder."""

import hashlib
import json
import pickle
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from auditfolio.experiments.data.readers.sources import sha256
from auditfolio.output import claim, claim_private, write_atomically
from auditfolio.results.artifacts import (
    Artifact,
    DamagedError,
    DomainCard,
    Manifest,
    artifact_path,
    check_format,
    read_manifest,
    slug,
)
from auditfolio.results.exact import PRIVATE
from auditfolio.specs.registry import MODELS

if TYPE_CHECKING:
    from auditfolio.experiments.models.model import Model

DIGEST_BYTES = 32
# In the cache, which is never published.
UNFINISHED = "unfinished"
DATA_FOLDERS = "data-folders.json"


class Header(BaseModel):
    """The header fields that artifacts of every format share."""

    format: int
    domain: str
    model: str | None = None
    analysis: str
    key: str
    status: str
    saved: list[str] = []
    is_redacted: bool = False


def is_unfinished(out: Path) -> bool:
    """Whether the latest run started and did not finish."""
    return (out / "cache" / UNFINISHED).exists()


def data_folders(out: Path) -> dict[str, Path]:
    """Return the `--data` folder with which each domain was last run, if it had one.

    The result is empty if the record is missing or damaged.
    """
    with suppress(OSError, ValueError):
        return {
            name: Path(folder)
            for name, folder in json.loads((out / "cache" / DATA_FOLDERS).read_bytes()).items()
        }
    return {}


class Store:
    """The artifacts, exact figures and cached models under `out`. Creating it creates their folders.

    `gated` names the analyses whose results are not current without their exact figures.
    """

    def __init__(self, out: Path, gated: Collection[str] = ()) -> None:
        """Claim the folders for artifacts, the cache and exact figures under `out`, creating them if need be.

        `gated` names the analyses whose exact figures a gate reads. The last run's cards are read into
        `earlier`, which is empty if the manifest is missing or damaged. Raises UserError if one of the
        folders is not auditfolio's.
        """
        self._out = out
        self.gated = gated
        self.private = claim_private(out / PRIVATE)
        self.artifacts = claim(out / "artifacts")
        self.cache = claim_private(out / "cache")
        # The domains' cards from the last finished run.
        try:
            self.earlier = read_manifest(self.artifacts / "manifest.json").domains
        except (FileNotFoundError, DamagedError):
            self.earlier = []
        # By path and key. An unfinished run's artifacts have none.
        self._digests = {
            (name, key): card.digests.get(name)
            for card in self.earlier
            for name, key in card.artifacts.items()
        }

    def begin(self) -> None:
        """Mark the folder as having an unfinished run, until `finish` is called."""
        (self.cache / UNFINISHED).touch()

    def finish(self, manifest: Manifest, ran: list[str], data: Path | None) -> None:
        """Write the manifest, delete the artifacts that it does not list, and mark the run as finished.

        `ran` names the domains that this run read from the folder `data`. That folder is recorded for
        `data_folders`. If `data` is None, any earlier record for those domains is removed. For a confidential
        audit, the folder of artifacts gets a .gitignore.
        """
        folders = {
            name: str(folder) for name, folder in data_folders(self.cache.parent).items() if name not in ran
        }
        if data:
            folders |= dict.fromkeys(ran, str(data.resolve()))
        write_atomically(self.cache / DATA_FOLDERS, json.dumps(folders).encode())
        if manifest.is_confidential:
            claim_private(self.artifacts)
        write_atomically(
            self.artifacts / "manifest.json", manifest.model_dump_json(indent=1, exclude_none=True).encode()
        )
        self._remove_all_but(manifest)
        (self.cache / UNFINISHED).unlink(missing_ok=True)

    def digest(self, name: str) -> str:
        """Return the SHA-256 of the artifact at this relative path."""
        return sha256(self.artifacts / name)

    def status(self, blank: Artifact) -> str | None:
        """Return the status of the stored artifact with `blank`'s key, or None if there is no intact one."""
        stored = self._valid_header(artifact_path(blank.domain, blank.model, blank.analysis), blank.key)
        return stored.status if stored and stored.domain == blank.domain else None

    def holds(self, card: DomainCard) -> bool:
        """Whether each of the card's artifacts is intact, current and not a failure.

        It is True for a card that lists none.
        """
        stored = (self._valid_header(name, key) for name, key in card.artifacts.items())
        return all(artifact and artifact.status != "failed" for artifact in stored)

    def _valid_header(self, name: str, key: str) -> Header | None:
        """Return an artifact's header, or None if it is missing, damaged or stale, or lacks a needed file.

        The needed files are those that it saved and, if it is redacted and gated, its exact figures. Raises
        UserError if its format is newer than this release can read.
        """
        try:
            stored = Header.model_validate_json((self.artifacts / name).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        check_format(stored.format, self.artifacts / name)
        is_current = stored.key == key and self._digests.get((name, key)) in (None, self.digest(name))
        has_files = all((self._out / file).is_file() for file in stored.saved)
        needs_exact = stored.is_redacted and stored.analysis in self.gated
        if is_current and has_files and (not needs_exact or self._has_exact(name, key)):
            return stored
        return None

    def _has_exact(self, name: str, key: str) -> bool:
        """Whether the private folder holds this artifact's exact figures under this key."""
        try:
            return Artifact.model_validate_json((self.private / name).read_bytes()).key == key
        except (FileNotFoundError, ValueError):
            return False

    def write_artifact(
        self, artifact: Artifact, files: dict[str, bytes] | None = None, exact: Artifact | None = None
    ) -> None:
        """Write an artifact and its saved `files`.

        `exact` replaces any earlier exact figures in the private folder; None deletes them. The names in
        `files` are relative to the output folder, and the analysis's folder for them gets a .gitignore.
        """
        exact_path = self.private / artifact_path(artifact.domain, artifact.model, artifact.analysis)
        if exact:
            write_atomically(exact_path, exact.model_dump_json(exclude_none=True).encode())
        else:
            exact_path.unlink(missing_ok=True)
        for name, content in (files or {}).items():
            claim_private(self._out / artifact.analysis)
            write_atomically(self._out / name, content)
        write_atomically(self._path(artifact), artifact.model_dump_json(exclude_none=True).encode())

    def model(self, domain: str, name: str, key: str) -> "Model | None":
        """Return the cached model, or None if it is missing, damaged or has another key."""
        path = self._model_path(domain, name)
        content = path.read_bytes() if path.exists() else b""
        pickled = content[DIGEST_BYTES:]
        return pickle.loads(pickled) if content[:DIGEST_BYTES] == _digest(key, pickled) else None

    def write_model(self, domain: str, key: str, model: "Model") -> None:
        """Cache a fitted model under `key`, replacing any earlier one of its name."""
        import cloudpickle

        pickled = cloudpickle.dumps(model)
        write_atomically(self._model_path(domain, model.card.name), _digest(key, pickled) + pickled)

    def _remove_all_but(self, manifest: Manifest) -> None:
        """Remove the artifacts that the manifest does not list, with their exact figures and emptied folders.

        A file counts as an artifact only if the last manifest listed it, or it lies at the path that its
        header gives. Other files are left alone.
        """
        listed = {self.artifacts / name for name, _ in self._digests}
        wanted = {self.artifacts / name for domain in manifest.domains for name in domain.artifacts}
        for path in set(self.artifacts.glob("*/*/*.json")) - wanted:
            if path in listed or self._is_at_own_path(path):
                path.unlink()
                (self.private / path.relative_to(self.artifacts)).unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()
                    path.parent.parent.rmdir()

    def remove_models(self, domain: str) -> None:
        """Delete a domain's cached models of every known kind, and their folder if that leaves it empty."""
        for name in MODELS:
            self._model_path(domain, name).unlink(missing_ok=True)
        with suppress(OSError):
            (self.cache / slug(domain)).rmdir()

    def _is_at_own_path(self, path: Path) -> bool:
        """Whether a file is an artifact at its proper path. An unfinished run's is, and a copy is not."""
        try:
            return path == self._path(Header.model_validate_json(path.read_bytes()))
        except ValueError:
            return False

    def _path(self, artifact: Artifact | Header) -> Path:
        return self.artifacts / artifact_path(artifact.domain, artifact.model, artifact.analysis)

    def _model_path(self, domain: str, name: str) -> Path:
        return self.cache / slug(domain) / f"{slug(name)}.model"


def _digest(key: str, pickled: bytes) -> bytes:
    """Return the checksum that precedes a cached model. It covers both the key and the pickle."""
    return hashlib.sha256(key.encode() + pickled).digest()
