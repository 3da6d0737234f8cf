"""Which candidates go on to be confirmed, and in what order of merit. It sees only the choosing rows."""

import numpy as np

from auditfolio.experiments.analyses.alternatives.aims import Aim
from auditfolio.experiments.analyses.alternatives.candidates import Candidate
from auditfolio.experiments.analyses.alternatives.comparison import Comparison
from auditfolio.experiments.analyses.alternatives.parts import Parts

# A small cost: this share of the accuracy that the model has over flagging as many rows at random.
SMALL_COST = 0.1
# A score that infers the group comes first only if it narrows the gap by this share more than one that does
# not.
INFERENCE = 0.2


def shortlist(candidates: list[Candidate], aim: Aim, parts: Parts) -> list[Candidate]:
    """The blind model, the corrected scores, and of the rest those that no other beats on both gap and
    accuracy.

    Those that cost little come first, the narrowest before the others; then the rest, the cheapest first.
    """
    rows, known = parts.choosing, parts.choosing.with_outcome()
    gap = float(np.ptp(aim.rates(rows, parts.flagged)))
    flagged, positive = known.design.mean(parts.flagged[rows.labelled]), known.design.mean(known.y)
    at_random = flagged * positive + (1 - flagged) * (1 - positive)
    skill = known.design.mean(parts.flagged[rows.labelled] == known.y) - at_random
    compared = {each: Comparison(aim, rows, parts.flagged, each.chosen_on) for each in candidates}
    figures = {
        each: (item.gap, -item.accuracy_change.value) for each, item in compared.items() if item.is_comparable
    }
    plain = [figures[each] for each in figures if each.kind != "corrected"]

    def is_worth_it(candidate: Candidate) -> bool:
        left, cost = figures[candidate]
        is_beaten = any(other[0] < left and other[1] < cost for other in plain)
        return left < gap and (candidate.kind == "corrected" or not is_beaten)

    def merit(candidate: Candidate) -> tuple[bool, float]:
        left, cost = figures.get(candidate, (gap, 0))
        if cost > SMALL_COST * skill:
            return True, cost
        return False, left + INFERENCE * gap * (candidate.kind == "corrected")

    return sorted(
        (each for each in candidates if each.kind == "blind" or (each in figures and is_worth_it(each))),
        key=merit,
    )
