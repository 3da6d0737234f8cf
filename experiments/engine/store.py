"""The artifacts and cached models under an output folder."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from auditfolio.artifacts import (
    Artifact,
    DamagedError,
    DomainCard,
    Manifest,
    artifact_path,
    read_record,
    slug,
)
from auditfolio.catalogue import TRAINED
from auditfolio.errors import UserError
from auditfolio.experiments.data.sources import sha256
from auditfolio.output import claim, write_whole

if TYPE_CHECKING:
    from auditfolio.experiments.models.model import Model

DIGEST_BYTES = 32


class Store:
    def __init__(self, out: Path) -> None:
        self.artifacts = claim(out / "artifacts")
        self.cache = claim(out / "cache")
        try:
            self.earlier = read_record(self.artifacts / "manifest.json", Manifest).domains
        except (FileNotFoundError, DamagedError):
            self.earlier = []
        # By path and key. An unfinished run's artifacts have none.
        self._digests = {
            (name, key): card.digests.get(name)
            for card in self.earlier
            for name, key in card.artifacts.items()
        }

    def write_manifest(self, manifest: Manifest) -> None:
        write_whole(
            self.artifacts / "manifest.json", manifest.model_dump_json(indent=1, exclude_none=True).encode()
        )

    def digest(self, name: str) -> str:
        return sha256(self.artifacts / name)

    def artifact(self, blank: Artifact) -> Artifact | None:
        """The stored artifact, if it is whole and has the same key."""
        stored = self._whole(artifact_path(blank.domain, blank.model, blank.analysis), blank.key)
        return stored if stored and stored.domain == blank.domain else None

    def holds(self, card: DomainCard) -> bool:
        """Whether each of the card's artifacts is whole, current and not a failure."""
        stored = (self._whole(name, key) for name, key in card.artifacts.items())
        return all(artifact and artifact.status != "failed" for artifact in stored)

    def _whole(self, name: str, key: str) -> Artifact | None:
        try:
            stored = read_record(self.artifacts / name, Artifact)
        except (FileNotFoundError, DamagedError):
            return None
        return (
            stored
            if stored.key == key and self._digests.get((name, key)) in (None, self.digest(name))
            else None
        )

    def write_artifact(self, artifact: Artifact) -> None:
        write_whole(self._path(artifact), artifact.model_dump_json(exclude_none=True).encode())

    def model(self, domain: str, name: str, key: str) -> "Model | None":
        path = self._model_path(domain, name)
        content = path.read_bytes() if path.exists() else b""
        pickled = content[DIGEST_BYTES:]
        return pickle.loads(pickled) if content[:DIGEST_BYTES] == _digest(key, pickled) else None

    def write_model(self, domain: str, key: str, model: "Model") -> None:
        pickled = pickle.dumps(model)
        write_whole(self._model_path(domain, model.card.name), _digest(key, pickled) + pickled)

    def remove_all_but(self, manifest: Manifest) -> None:
        """Remove the artifacts that the manifest does not list, and no other file."""
        listed = {self.artifacts / name for name, _ in self._digests}
        wanted = {self.artifacts / name for domain in manifest.domains for name in domain.artifacts}
        for path in set(self.artifacts.glob("*/*/*.json")) - wanted:
            if path in listed or self._is_in_its_place(path):
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
                    path.parent.parent.rmdir()

    def remove_models(self, domain: str) -> None:
        for name in TRAINED:
            self._model_path(domain, name).unlink(missing_ok=True)
        with suppress(OSError):
            (self.cache / slug(domain)).rmdir()

    def _is_in_its_place(self, path: Path) -> bool:
        """True of what an unfinished run left, and false of someone's copy."""
        try:
            return path == self._path(read_record(path, Artifact))
        except UserError:
            return False

    def _path(self, artifact: Artifact) -> Path:
        return self.artifacts / artifact_path(artifact.domain, artifact.model, artifact.analysis)

    def _model_path(self, domain: str, name: str) -> Path:
        return self.cache / slug(domain) / f"{slug(name)}.model"


def _digest(key: str, pickled: bytes) -> bytes:
    """Matches only for the same key and undamaged bytes."""
    return hashlib.sha256(key.encode() + pickled).digest()
