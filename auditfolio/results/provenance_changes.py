"""What differs in how two audits were made: their gates, tolerances, models and tables.

These explain the changes in the figures, or hide them, so `diff` and the site's history list them first.
"""

from collections.abc import Iterator

from auditfolio.gates import Gate
from auditfolio.gates.selector import SELECTORS
from auditfolio.results.provenance import FINGERPRINT, MODULE, DomainProvenance, Provenance


def provenance_changes(old: Provenance | None, new: Provenance | None) -> list[str]:
    """Return a sentence for each change that makes a pass easier, then for each replaced model or table.

    Stricter settings and new domains are not reported. There are none if either provenance is None. A pass is
    easier after a gate is loosened or removed, an acceptance is added or changed, a domain is dropped, a
    tolerance is loosened, or a sensitive column is newly permitted. If `old` has several domains, each
    sentence about one names it.
    """
    if old is None or new is None:
        return []
    loosened = [*_loosened_gates(old.gates, new.gates)]
    loosened += [
        f"A finding was accepted by {acceptance.by}, until {acceptance.until}: [{acceptance}]."
        for acceptance in new.accepted
        if acceptance not in old.accepted
    ]
    replaced = []
    for name, before in old.domains.items():
        if name not in new.domains:
            loosened.append(f"The domain {name} is no longer audited.")
            continue
        prefix = f"{name}: " if len(old.domains) > 1 else ""
        loosened += [prefix + text for text in _loosened_tolerances(before, new.domains[name])]
        replaced += [prefix + text for text in _replaced_inputs(before, new.domains[name])]
    return loosened + replaced


def _loosened_gates(old: list[Gate], new: list[Gate]) -> Iterator[str]:
    """Yield a sentence for each old gate that no new gate is as strict as.

    It was loosened if an added gate has the same analysis, verdict and any metric it named, and else removed.
    """
    for gate in old:
        if any(_is_as_strict(other, gate) for other in new):
            continue
        successors = [
            other
            for other in new
            if other not in old and (other.analysis, other.verdict) == (gate.analysis, gate.verdict)
            if gate.metric in (None, other.metric)
        ]
        if successors:
            yield f"A gate was loosened, from [{_in_full(gate)}] to [{_in_full(successors[0])}]."
        else:
            yield f"A gate was removed: [{_in_full(gate)}]."


def _is_as_strict(new: Gate, old: Gate) -> bool:
    """Whether the new gate demands at least what the old one did, of at least the same findings.

    Each of its selectors must be unset or the same, its verdict the same, and its limits no wider. Its
    `allow_undecided` must accept nothing more, and it must keep any `interval`.
    """
    selects_as_much = all(getattr(new, name) in (None, getattr(old, name)) for name in SELECTORS)
    keeps_min = old.min is None or (new.min is not None and new.min >= old.min)
    keeps_max = old.max is None or (new.max is not None and new.max <= old.max)
    return (
        selects_as_much
        and new.verdict == old.verdict
        and keeps_min
        and keeps_max
        and (new.interval or not old.interval)
        and not _allows_more(new, old)
    )


def _allows_more(new: Gate, old: Gate) -> bool:
    """Whether the new gate's `allow_undecided` accepts anything that the old one's did not."""
    if old.allow_undecided is True or not new.allow_undecided:
        return False
    return new.allow_undecided is True or not set(new.allow_undecided) <= set(old.allow_undecided or [])


def _in_full(gate: Gate) -> str:
    """Return the gate's description, including what it allows to be undecided."""
    if isinstance(gate.allow_undecided, list) and gate.allow_undecided:
        return f"{gate}; may be undecided for {', '.join(gate.allow_undecided)}"
    return f"{gate}; may be undecided" if gate.allow_undecided else str(gate)


def _loosened_tolerances(old: DomainProvenance, new: DomainProvenance) -> Iterator[str]:
    """Yield a sentence for each loosened fairness tolerance, and each newly permitted sensitive column.

    A lower `ratio` is looser, as is a higher value of any other. Nothing is yielded if `old` has no
    tolerances.
    """
    for name, before in old.tolerance.items():
        after = new.tolerance.get(name, before)
        is_looser = after < before if name == "ratio" else after > before
        if is_looser:
            yield f"The setting tolerance.{name} was loosened from {before:g} to {after:g}."
    for column in new.may_use:
        if column not in old.may_use and old.tolerance:
            yield f"Models may now use the sensitive column {column}."


def _replaced_inputs(old: DomainProvenance, new: DomainProvenance) -> Iterator[str]:
    """Yield a sentence for each change, or possible change, of the models, tables or images.

    Added and removed models share one sentence, as do all tables. Renaming a table is no change. Changed
    images are reported only if the tables are the same.
    """
    if old.models.keys() != new.models.keys():
        yield f"The models changed from {', '.join(old.models)} to {', '.join(new.models)}."
    for name, digests in new.models.items():
        if name in old.models and _is_other_model(old.models[name], digests):
            yield f"The model {name} changed."
        elif name in old.models and _may_have_changed_unseen(old.models[name], digests):
            yield f"The model {name} may have changed: its weights cannot be seen, and it scored other rows."
    if sorted(old.tables.values()) != sorted(new.tables.values()):
        yield "The table changed."
    elif old.images != new.images:
        yield "The images changed."


def _is_other_model(old: dict[str, str], new: dict[str, str]) -> bool:
    """Whether two sets of digests show different models.

    File names are ignored, and fingerprints of predictions are compared only if they are of the same rows.
    """
    old_parts, new_parts = (
        sorted(digest for name, digest in digests.items() if not name.startswith(FINGERPRINT))
        for digests in (old, new)
    )
    fingerprints = [name for name in old.keys() & new.keys() if name.startswith(FINGERPRINT)]
    return old_parts != new_parts or any(old[name] != new[name] for name in fingerprints)


def _may_have_changed_unseen(old: dict[str, str], new: dict[str, str]) -> bool:
    """Whether only a fingerprint covers the model's weights, and the two are of different rows."""
    has_new_fingerprint = any(name.startswith(FINGERPRINT) and name not in old for name in new)
    has_only_code = all(name.startswith((FINGERPRINT, MODULE)) for name in new)
    return has_new_fingerprint and has_only_code
