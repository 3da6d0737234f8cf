"""What an audit was made from. findings.json carries it, so that a site can be checked or compared alone."""

from auditfolio.findings import Stored
from auditfolio.gates import Gate

# How the name of a model's digest starts, if it is of predictions. An id of the rows follows.
FINGERPRINT = "its predictions for the held-out rows"
# How it starts, if it is of one of the user's modules.
MODULE = "the module"


class DomainProvenance(Stored):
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
    domains: dict[str, DomainProvenance]
    gates: list[Gate]
