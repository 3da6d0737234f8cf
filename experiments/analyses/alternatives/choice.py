"""Chooses and ranks the candidates that go on to be confirmed, using only the choosing rows."""

import numpy as np

from auditfolio.experiments.analyses.alternatives.aims import Aim
from auditfolio.experiments.analyses.alternatives.candidates import Candidate
from auditfolio.experiments.analyses.alternatives.comparison import Comparison
from auditfolio.experiments.analyses.alternatives.parts import Parts

# A cost is small up to this share of the accuracy that the model gains over flagging as many rows at random.
SMALL_COST = 0.1


def shortlist(candidates: list[Candidate], aim: Aim, parts: Parts) -> list[Candidate]:
    """Return the candidates to confirm, best first.

    They are the blind model, and the comparable ones that narrow the difference. An uncorrected one is
    dropped if another beats it on both difference and accuracy. Corrected scores infer the group, so they
    come after all the others. In both parts, those that cost little come first, narrowest first, and the rest
    cheapest first.
    """
    rows = parts.choosing
    known = parts.choosing.with_outcome()
    difference = float(np.ptp(aim.rates(rows, parts.flagged)))
    selection_rate = known.design.mean(parts.flagged[rows.labelled])
    base_rate = known.design.mean(known.y)
    random_accuracy = selection_rate * base_rate + (1 - selection_rate) * (1 - base_rate)
    skill = known.design.mean(parts.flagged[rows.labelled] == known.y) - random_accuracy
    compared = {each: Comparison(aim, rows, parts.flagged, each.chosen_on) for each in candidates}
    # For each comparable candidate: the difference that remains, and the accuracy that it costs.
    figures = {
        each: (item.difference, -item.accuracy_change.value)
        for each, item in compared.items()
        if item.is_comparable
    }
    uncorrected = [figures[each] for each in figures if each.kind != "corrected"]

    def is_worth_it(candidate: Candidate) -> bool:
        """Whether it narrows the difference, and is a corrected score or is beaten by no uncorrected one."""
        remaining, cost = figures[candidate]
        is_dominated = any(other[0] < remaining and other[1] < cost for other in uncorrected)
        return remaining < difference and (candidate.kind == "corrected" or not is_dominated)

    def sort_key(candidate: Candidate) -> tuple[bool, bool, float]:
        """Return whether it infers the group, whether its cost is large, and that cost or its difference."""
        remaining, cost = figures.get(candidate, (difference, 0))
        is_costly = cost > SMALL_COST * skill
        return candidate.kind == "corrected", is_costly, cost if is_costly else remaining

    return sorted(
        (each for each in candidates if each.kind == "blind" or (each in figures and is_worth_it(each))),
        key=sort_key,
    )
