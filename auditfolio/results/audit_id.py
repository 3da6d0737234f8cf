"""The audit id: a digest of the digests of an audit's data, models, study and code."""

import hashlib

from auditfolio.results.artifacts import Manifest

ID_LENGTH = 16


def digests(manifest: Manifest) -> list[tuple[str, str]]:
    """Return what the audit was made from, as (description, SHA-256), with the study last.

    For each domain they are its tables, its images, each part of its supplied models, and its other sources,
    among which is the code. A digest is listed once for a domain.
    """
    listed = []
    for card in manifest.domains:
        parts = [(f"the table {name}", digest) for name, digest in card.tables.items()]
        parts += [("the pixels of the images", card.images)] if card.images else []
        for model in card.models:
            parts += [(f"the model {model.name}: {part}", digest) for part, digest in model.digests.items()]
        known = {digest for _, digest in parts}
        parts += [(what, digest) for what, digest in card.sources.items() if digest not in known]
        prefix = f"{card.name}: " if len(manifest.domains) > 1 else ""
        listed += [(prefix + what, digest) for what, digest in parts]
    return [*listed, ("the study: its settings, gates, accepted findings and text", _study_digest(manifest))]


def audit_id(manifest: Manifest) -> str:
    """Return the start of the SHA-256 of the `digests`, each of which is followed by a line feed."""
    return _sha256("".join(f"{digest}\n" for _, digest in digests(manifest)))[:ID_LENGTH]


def _study_digest(manifest: Manifest) -> str:
    """Return a digest of all that the study says. The repository's address is left out, as CI supplies it."""
    parts = [manifest.title, *(card.key for card in manifest.domains)]
    sections = [*manifest.gates, *(result.acceptance for result in manifest.accepted)]
    parts += [section.model_dump_json(exclude_defaults=True) for section in sections]
    parts.append(manifest.site.model_dump_json(exclude_defaults=True, exclude={"repository"}))
    return _sha256("\n".join(parts))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
