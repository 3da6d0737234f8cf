"""The Model of a column of binary scores, of a column of decisions, or of both."""

import numpy as np

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.parsing.spelling import NO, YES, find, fold
from auditfolio.experiments.models.decision import OwnPredict, Threshold, median_threshold
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import PROBABILITY, SCORE
from auditfolio.experiments.models.scores.decision_values import check_sides, may_be_opposite, names_of
from auditfolio.experiments.models.supplied.threshold import ASSUMED_THRESHOLD, check_assumed_threshold
from auditfolio.results.artifacts import ModelCard
from auditfolio.study import Domain, ModelSettings


def build(
    settings: ModelSettings, loaded: Loaded, domain: Domain, card: ModelCard, inputs: tuple[str, ...]
) -> Model:
    """Return the Model of a column of scores, of decisions, or of both. Fills in the rest of `card`.

    Scores that all lie in 0 to 1 count as probabilities. If `higher_is` is negative, those are subtracted
    from 1, and other scores are negated. The card's threshold stays on the column's scale.

    Recorded decisions are used as they are, and serve as scores of 0 and 1 if there are no others. With them,
    the card gets a threshold only if one on the scores reproduces them. Without them, the cut is the weighted
    median if the study asks for that, or else its threshold, or 0.5 for probabilities. Raises UserError if
    there is no cut, if 0.5 does not suit the outcome's rate, or if the decisions are unclear.
    """
    dataset = loaded.dataset
    decisions = _decisions(settings, loaded, card) if settings.decisions else None
    if not settings.scores:
        assert decisions is not None
        card.is_probability = False
        return Model(card, None, _recorded(0.5, decisions), inputs, decisions * 1.0, output=SCORE)
    scores = loaded.scores[str(settings.scores)]
    card.is_probability = bool(np.all((scores >= 0) & (scores <= 1)))
    card.is_reversed = settings.higher_is == "negative"

    def oriented(values: np.ndarray) -> np.ndarray:
        """Convert between the column's scale and one on which higher is more positive, either way."""
        if not card.is_reversed:
            return values
        return (1 if card.is_probability else 0) - values

    scores = oriented(scores)
    if decisions is not None:
        lowest = scores[decisions].min(initial=scores.max())
        is_cut = np.array_equal(scores >= lowest, decisions)
        card.threshold = float(oriented(lowest)) if is_cut else None
        rule = _recorded(lowest if is_cut else float(np.quantile(scores, 1 - decisions.mean())), decisions)
    elif domain.cuts_at_median:
        median = dataset.test.design.median(scores)
        card.threshold = float(oriented(np.array(median)))
        card.is_strict = True
        rule = Threshold(median_threshold(scores, dataset.test.design, card.is_reversed))
    else:
        card.threshold = _stated_threshold(settings, card.is_probability)
        rule = Threshold(float(oriented(np.array(card.threshold))))
        if settings.threshold is None:
            check_assumed_threshold(scores, dataset)
            card.checks.append(ASSUMED_THRESHOLD)
    return Model(card, None, rule, inputs, scores, output=PROBABILITY if card.is_probability else SCORE)


def _stated_threshold(settings: ModelSettings, is_probability: bool) -> float:
    """Return the study's threshold, or 0.5 for probabilities. Raises UserError if other scores have none."""
    if settings.threshold is None and not is_probability:
        raise UserError(
            f"the scores in {settings.scores!r} lie outside 0 to 1, so it needs a threshold. If a higher "
            "score means the negative outcome, also set higher_is: negative."
        )
    return 0.5 if settings.threshold is None else settings.threshold


def _recorded(threshold: float, decisions: np.ndarray) -> Threshold:
    """Return the decision rule of a column of decisions, which cannot decide new rows."""
    return OwnPredict(float(threshold), None, decisions, follows_scores=False)


def _decisions(settings: ModelSettings, loaded: Loaded, card: ModelCard) -> np.ndarray:
    """Return whether each held-out row's decision is positive, and note its names and assumptions in `card`.

    The positive values are those under `positive_class`, or else a yes, or else the target's positive labels.
    Other and missing values are negative. Raises UserError if the positive value is unclear, has a
    near-duplicate or seems reversed, since a wrong guess would reverse every disparity.
    """
    values = loaded.decisions[str(settings.decisions)]
    levels = list(values.cat.categories)
    named = settings.positive_classes
    folded = set(map(fold, levels))
    wanted = set(map(fold, loaded.rows.positives))
    is_yes_or_no = folded <= YES | NO and wanted <= YES
    is_unclear = is_yes_or_no and may_be_opposite(str(settings.decisions), loaded)
    if named:
        positives = [find(value, levels, "positive_class") for value in named]
    elif is_yes_or_no and not is_unclear:
        positives = [level for level in levels if fold(level) in YES]
        card.checks.append(
            f"A yes in {settings.decisions} is taken to mean “{loaded.rows.outcome.positive}”, by convention."
        )
    else:
        positives = [level for level in levels if fold(level) in wanted]
        if not positives or is_unclear:
            raise UserError(
                f"it needs positive_class: the value of {settings.decisions!r} that means "
                f"“{loaded.rows.outcome.positive}”. The column holds {quote_cells(*levels[:8])}."
            )
    meanings = set(map(_meaning, positives))
    if alike := [level for level in levels if level not in positives and _meaning(level) in meanings]:
        raise UserError(
            f"{quote_cells(*alike[:8])} in {settings.decisions!r} would count as negative, though it reads "
            f"like {quote_cells(*positives[:8])}. Add it to positive_class, or merge it with the value that "
            "it means."
        )
    if len(levels) > len(positives) + 1:
        card.checks.append(
            f"All of its {len(levels) - len(positives)} other values count as the negative one."
        )
    if values.isna().any():
        card.checks.append("An empty cell counts as the negative decision.")
    test = loaded.dataset.test
    decisions = values.isin(positives).to_numpy()
    check_sides(settings, values, positives, loaded.rows.outcome.positive_is, test)
    if loaded.dataset.has_binary_outcome:
        card.decisions = names_of(values.rename(settings.decisions), decisions, test.people)
        if len(judged := np.unique(decisions[test.labelled])) == 1:
            card.judged_decision = bool(judged[0])
    return decisions


def _meaning(value: str) -> str:
    """Return a normalised form of `value`, under which near-duplicates such as `Y` and `yes.` are equal."""
    word = fold(value).strip(".,;!")
    return "yes" if word in ("y", "true") else word
