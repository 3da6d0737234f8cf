"""The tests that were judged, and the concerns among them in the order that a reader should meet them."""

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.views.fairness.sentences import TESTS, USE, VERDICTS, sides
from auditfolio.specs.analyses.fairness import IMPACT_RATIO, MEAN_OF, SCORING_IMPACT_RATIO, Gap, MeanGap

# Who gets what is the plainest gap to read, so it speaks for the others.
OF_DECISIONS = ("prediction_gap", "group_fairness", IMPACT_RATIO.name)
# Concerns that a page states for each attribute, and that a model card states at the least.
LISTED, ON_A_CARD = 3, 5

# One finding, as each of the models that show it has it.
Concern = list[Finding]


def totals(results: Results, **fields: object) -> list[Finding]:
    """A finding for each group and model, which rests on all of its rows, with or without an outcome."""
    return results.find("mean_prediction" if results.words.is_amount else "selection_rate", **fields)


def rows_of(total: Finding) -> int:
    """All of the group's rows, with any that its figures set aside."""
    if total.n is None:
        raise ValueError(f"a {total.metric} has no count of rows")
    return total.n + (total.set_aside or 0)


@remembered
def attributes(results: Results) -> list[str]:
    return list(dict.fromkeys(finding.feature or "" for finding in totals(results)))


def judged(results: Results, **fields: object) -> list[Finding]:
    """A scoring ratio counts only with no outcome, and not where the median also makes the decisions."""

    def counts(test: Finding) -> bool:
        is_apart = results.words.task == "no_outcome" and not results.words.card(test.model).is_strict
        return test.verdict in VERDICTS and (is_apart or test.metric != SCORING_IMPACT_RATIO.name)

    return list(filter(counts, results.find(*TESTS, USE, **fields)))


def moot(results: Results, **fields: object) -> list[Finding]:
    """The tests of errors that were not run, because who has an outcome would have fixed their result."""
    return results.find(
        "equal_opportunity", "predictive_equality", "predictive_parity", verdict="not_applicable", **fields
    )


@remembered
def concerns(results: Results, **fields: object) -> list[Concern]:
    """Disparities, then real gaps that are open, then other uses of a column. Within each, named groups
    and single attributes come first, then the most widely shared, then the largest."""
    found = [
        test
        for test in judged(results, **fields)
        if test.verdict == "disparity"
        or getattr(test.detail, "open_gap", None)
        or (test.metric == USE and (test.value or test.detail.moves_scores))
    ]
    if results.words.task == "no_outcome":
        ratios = {_pair(test) for test in found if test.metric == IMPACT_RATIO.name}
        found = [test for test in found if test.metric != "group_fairness" or _pair(test) not in ratios]
    # Where only the positive decisions have outcomes, and there are no scores, two tests are the same one.
    repeated = {
        _pair(test)
        for test in found
        if test.metric == "predictive_parity"
        and (card := results.words.card(test.model)).judged_decision
        and not card.has_scores
    }
    found = [
        test for test in found if test.metric != "conditional_frequencies" or _pair(test) not in repeated
    ]
    # Of decisions as they were made, or with no outcome, the impact ratio is the finding; of amounts, the
    # prediction.
    task = "no_outcome" if results.words.is_recorded else results.words.task
    first_of_all = {"no_outcome": IMPACT_RATIO.name, "regression": "prediction_gap"}.get(task)

    def identity(item: Finding) -> tuple[object, ...]:
        if item.metric == USE:
            return item.feature, item.verdict, bool(item.value), bool(item.detail.other_classes)
        side = gap(item) > 0 if sides(item) else item.direction or item.detail.open_gap
        return item.feature, item.verdict, item.group, item.metric, item.at, item.detail.reference, side

    def weight(concern: Concern) -> tuple[float, ...]:
        first = concern[0]
        return (
            first.verdict == "disparity",
            first.verdict == "inconclusive",
            is_named(first),
            first.feature in results.words.columns,
            first.metric == first_of_all,
            first.metric in OF_DECISIONS,
            len(concern),
            abs(gap(first)),
        )

    return sorted(grouped(found, identity).values(), key=weight, reverse=True)


def _pair(test: Finding) -> tuple[object, ...]:
    """Equal for two tests that say the same of the same two groups."""
    return test.model, test.feature, test.verdict, frozenset((test.group, test.detail.reference))


def of_model(results: Results, model: str) -> list[Concern]:
    """The first few, and each attribute's lowest impact ratio that failed."""
    failed = results.find(IMPACT_RATIO, model=model, verdict="disparity", value=ANY)
    lowest = [
        min(same, key=lambda ratio: (not is_named(ratio), ratio.figure))
        for same in grouped(failed, lambda ratio: ratio.feature).values()
    ]
    found = concerns(results, model=model)
    return found[:ON_A_CARD] + [concern for concern in found[ON_A_CARD:] if concern[0] in lowest]


def gap(finding: Finding) -> float:
    if figures := sides(finding):
        return figures[0] - figures[1]
    return finding.value or getattr(finding.detail, "other_classes", None) or 0


def shifts(results: Results, uses: Concern) -> list[Finding]:
    """For the two groups between which a prediction moves most, each model's mean move."""
    models = {use.model for use in uses}
    found = [item for item in results.find("score_shift", feature=uses[0].feature) if item.model in models]
    most = widest(found).group if found else None
    return [item for item in found if item.group == most]


def clearest(results: Results, tests: list[Finding]) -> Finding | None:
    """The gap between named groups whose own 95% interval keeps furthest from zero, if any excludes it."""

    def distance(test: Finding) -> float:
        low, high = test.interval
        return max(low, -high) / (results.words.scale if test.metric in MEAN_OF else 1)

    gaps = [test for test in tests if isinstance(test.detail, Gap | MeanGap) and is_named(test)]
    return max((test for test in gaps if distance(test) > 0), key=distance, default=None)


def widest(concern: Concern) -> Finding:
    return max(concern, key=lambda finding: abs(gap(finding)))


def is_named(finding: Finding) -> bool:
    return is_named_group(finding.group or "")


def capped_rows(finding: Finding) -> int:
    """How many extreme rows were capped before the means were compared."""
    return (finding.detail.capped_rows or 0) if isinstance(finding.detail, MeanGap) else 0


def has_extreme_rows(results: Results, test: Finding) -> bool:
    """Whether a few rows dominate the predictions or errors, so that the mean outcomes would mislead."""
    return results.words.is_amount and any(
        capped_rows(one)
        for metric in MEAN_OF
        for one in results.find(metric, model=test.model, feature=test.feature, group=test.group)
    )
