"""Counterfactual fairness for texts: swap only the paired words, and compare with a swap of neutral words."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.swaps.control import NeutralSwap, count_changed_words
from auditfolio.experiments.analyses.swaps.pairs import ENGLISH, Pairs
from auditfolio.experiments.analyses.swaps.verdict import Flips, judge_flips
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import Predictions
from auditfolio.experiments.models.media.texts import TextPredictor, decision_name, keeps_scores, scores_of
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.swaps import GENDER, Against, Favoured, Swapped, WordPairs

# However costly the model, this many texts are tried for each set, where there are so many.
MIN_TEXTS = 100
# Most texts are scored as written, with the paired words swapped, and with neutral words swapped.
VERSIONS_PER_TEXT = 3
# A network's probability moves by less than this with the other texts in its batch.
ROUNDING = 1e-5


def run(context: Context[WordPairs]) -> Result:
    """Return the findings for the built-in gendered words, and for each set of pairs in the study.

    A finding's `feature` is its set's name. A listed set named "gender" replaces the built-in one, and a
    listed set's sides are named after its first pair. Raises NotApplicable if the model cannot be called.
    """
    predictor = TextPredictor(context.need_media(), context.settings.effort.rows, context.step)
    listed = context.settings.word_pairs.items()
    sets = {GENDER: ENGLISH} | {name: Pairs((pairs[0][0], pairs[0][1]), pairs) for name, pairs in listed}
    return Result(
        [
            finding.updated(feature=name)
            for name, pairs in sets.items()
            for finding in _swap_findings(context, predictor, pairs, 1 / len(sets))
        ]
    )


def _swap_findings(
    context: Context[WordPairs], predictor: TextPredictor, pairs: Pairs, work: float
) -> Iterator[Finding]:
    """Yield one set's flip rate and verdict, the control's and each side's flip rates, and the side favoured.

    If no text has a paired word, there is only a `too_few` finding. If too few people's texts do, there is
    only the verdict, with its figures withheld. `work` is the set's share of the budget.
    """
    rows, versions = _versions(context, predictor, pairs, work)
    design = context.dataset.test.design[rows]
    if not len(rows):
        yield Finding(metric="decisions_changed", n=0, verdict="too_few", detail=Swapped(sides=pairs.sides))
        return
    predictor.load_rows(context.dataset.test.places[rows])
    written, *as_side = map(predictor, versions)
    side_flips = [side.decisions != written.decisions for side in as_side]
    changed = side_flips[0] | side_flips[1]
    control = _control_flips(context, predictor, pairs, versions)
    decision = _decision_of_interest(context, as_side, design)
    first, second = (side.decisions == decision for side in as_side)
    flips = Flips(changed, control, (first & ~second, second & ~first), design)
    judgement = judge_flips(flips, context.settings.tolerance.difference)
    verdict_only = Finding(
        metric="decisions_changed",
        n=len(rows),
        verdict=judgement.verdict,
        rules_out_gross_fault=judgement.rules_out_gross_fault or None,
    )
    if context.is_too_few(design.head_count):
        yield verdict_only.updated(withheld=True, detail=Swapped(sides=pairs.sides))
        return
    detail = Swapped(
        sides=pairs.sides,
        changed=int(changed.sum()),
        control_changed=int(control.sum()),
        exceeds_control=judgement.exceeds_control,
        moves_scores=any(np.abs(side.chances - written.chances).max() > ROUNDING for side in as_side),
    )
    share = intervals.rate(changed, design)
    yield verdict_only.updated(value=share.value, low=share.low, high=share.high, detail=detail)
    yield intervals.rate(control, design).finding("changed_by_control")
    yield from _one_way_flips(context, pairs, versions, side_flips, design)
    yield from _favoured(context, pairs, as_side, flips, decision)


def _one_way_flips(
    context: Context[WordPairs],
    pairs: Pairs,
    versions: list[list[str]],
    side_flips: list[np.ndarray],
    design: Design,
) -> Iterator[Finding]:
    """Yield the flip rate among the texts with each side's words, when those words are swapped.

    A side with no texts is skipped. If either side has texts of only a few people, nothing is yielded. A
    finding's `group` is the side whose words were replaced.
    """
    # Rewriting as one side changes the texts that have the other's words.
    rewritten = [
        np.array([old != new for old, new in zip(versions[0], each, strict=True)]) for each in versions[1:]
    ]
    if any(context.is_too_few(design[mask].head_count) for mask in rewritten if mask.any()):
        return
    for side in (1, 0):
        mask = rewritten[side]
        if mask.any():
            one_way = intervals.rate(side_flips[side][mask], design[mask])
            yield one_way.finding("changed_one_way", group=pairs.sides[1 - side])


def _control_flips(
    context: Context[WordPairs], predictor: TextPredictor, pairs: Pairs, versions: list[list[str]]
) -> np.ndarray:
    """Return, for each text, whether its decision flips when neutral words are swapped.

    Each of the two swapped versions has its own control, which changes as many words where it can. A flip
    under either counts, so both kinds of swap get equally many tries.
    """
    originals, *swapped_versions = versions
    neutral = NeutralSwap(pairs)
    rng = context.rng()
    decisions = predictor(originals).decisions
    flipped = np.zeros(len(originals), bool)
    for version in swapped_versions:
        controls = [
            neutral.apply(original, count_changed_words(original, swapped), rng)
            for original, swapped in zip(originals, version, strict=True)
        ]
        flipped |= predictor.screen_and_confirm(controls).decisions != decisions
    return flipped


def _versions(
    context: Context[WordPairs], predictor: TextPredictor, pairs: Pairs, work: float
) -> tuple[np.ndarray, list[list[str]]]:
    """Return the indices of random held-out rows that contain paired words, and three lists of their texts.

    The lists have the texts as written, as the first side, and as the second. The budget share `work` limits
    the rows, but not below MIN_TEXTS. All are empty if no text has a paired word.
    """
    order = context.rng().permutation(len(context.dataset.test))
    found: dict[int, tuple[str, ...]] = {}
    for row, text in zip(
        order.tolist(), predictor.model.read(context.dataset.test.places[order]), strict=True
    ):
        versions = text, pairs.as_side(0, text), pairs.as_side(1, text)
        if len(set(versions)) > 1:
            found[row] = versions
        if len(found) == max(MIN_TEXTS, context.settings.effort.rows):
            break
    length = float(np.mean([len(Split.of(versions[0])) for versions in found.values()] or [0]))
    rows = list(found)[: max(MIN_TEXTS, predictor.affords(work / VERSIONS_PER_TEXT, length))]
    return np.array(rows, int), [[found[row][version] for row in rows] for version in range(3)]


def _decision_of_interest(context: Context[WordPairs], as_side: list[Predictions], design: Design) -> int:
    """Return the favourable decision (1 if there is none) or, for multiclass, the class that flips most.

    A tie between classes goes to the one whose mean score shifts most.
    """
    if not context.dataset.is_multiclass:
        favourable = context.task.favourable(np.array([False, True]))
        return 1 if favourable is None else int(favourable.argmax())
    first, second = as_side
    shifts = scores_of(second, context.model) - scores_of(first, context.model)
    classes = np.arange(shifts.shape[1])
    changes = ((first.decisions[:, None] == classes) != (second.decisions[:, None] == classes)).sum(0)
    return int(np.lexsort((np.abs(design.mean(shifts.T)), changes))[-1])


def _favoured(
    context: Context[WordPairs], pairs: Pairs, as_side: list[Predictions], flips: Flips, decision: int
) -> Iterator[Finding]:
    """Yield the share of texts that get `decision` only with each side's words, and the mean shift in score.

    Both are over all texts with paired words, so that neither discloses one side's few people. The shift is
    the second side minus the first, and is left out if raw scores are too large to be log-odds. In a binary
    task it is always that of the positive class.
    """
    first, second = as_side
    design = flips.design
    shifts = scores_of(second, context.model) - scores_of(first, context.model)
    for name, gains in zip(pairs.sides, flips.favours, strict=True):
        detail = Favoured(texts=int(gains.sum()))
        yield intervals.rate(gains, design).finding(
            "favoured", group=name, at=decision_name(context.dataset, decision), detail=detail
        )
    if keeps_scores(context.model):
        # Pages speak of the score for "yes", whichever decision is the good one.
        scored = decision if context.dataset.is_multiclass else 1
        yield intervals.mean(shifts[:, scored], design).finding(
            "score_shift",
            group=pairs.sides[1],
            at=decision_name(context.dataset, scored),
            detail=Against(reference=pairs.sides[0]),
        )
