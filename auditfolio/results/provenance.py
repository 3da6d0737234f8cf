"""What an audit was made from. findings.json carries it, so that a site can be checked or compared alone."""

from auditfolio.findings import Stored
from auditfolio.gates import Acceptance, Gate

# The prefix of the name of a digest of a model's predictions. An id of the rows follows it.
FINGERPRINT = "its predictions for the held-out rows"
# The prefix of the name of a digest of one of the user's modules.
MODULE = "the module"


class DomainProvenance(Stored):
    """The digests of one domain's inputs, and the settings that decide its fairness verdicts."""

    # A digest of the domain's settings.
    settings: str
    # The SHA-256 of each table by its name, and of each part of each model by the model's name.
    tables: dict[str, str]
    models: dict[str, dict[str, str]]
    # The SHA-256 of the pixels of all the images in use, which a table may only point to.
    images: str | None = None
    # The SHA-256 of each file that the results rest on, by what it is; and the user's modules among them.
    sources: dict[str, str]
    code: list[str]
    # The settings that decide what counts as a disparity.
    tolerance: dict[str, float]
    may_use: list[str]


class Provenance(Stored):
    """What a whole audit was made from: each domain's inputs, the gates and the accepted findings."""

    domains: dict[str, DomainProvenance]
    gates: list[Gate]
    accepted: list[Acceptance] = []
