"""Searches for less discriminatory alternatives, which are chosen on some rows and confirmed on others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import false_discovery_control

from auditfolio.experiments.analyses.alternatives.aims import Aim, aims
from auditfolio.experiments.analyses.alternatives.candidates import Candidate, Candidates
from auditfolio.experiments.analyses.alternatives.choice import shortlist
from auditfolio.experiments.analyses.alternatives.comparison import Comparison
from auditfolio.experiments.analyses.alternatives.parts import Parts, parts_of
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.alternative import Portable, Reference
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import AUC
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE, Privacy
from auditfolio.results.artifacts import slug
from auditfolio.specs.analyses.alternatives import Alternative, Narrowing, Search, Shift, Unsearched
from auditfolio.verdicts import VerdictName

# The false discovery rate among the alternatives that are called narrower (Benjamini-Hochberg).
FALSE_DISCOVERIES = 0.025
# The number of points in the curve that maps a saved alternative's scores to probabilities.
SCALE_POINTS = 201
# The synthetic rows that are saved with an alternative, to prove later that it still gives the same scores.
REFERENCE_ROWS = 50


def run(context: Context[Narrowing]) -> Result:
    """Search for alternatives for each attribute with a disparity, and return the findings and saved models.

    Raises NotApplicable if there is no disparity, or if only the rows with one decision have an outcome. A
    crossing is skipped if one of its columns already has a difference to narrow.
    """
    if not (wanted := list(aims(context))):
        raise NotApplicable("No test found a disparity, so no alternative was sought.")
    if context.outcome_follows_decision:
        raise NotApplicable(
            "Only rows with one decision have an outcome, so an alternative's accuracy cannot be measured."
        )
    parts = parts_of(context)
    accounts = context.disclosure.accounts()
    accounts.distinguish(parts.confirming)
    candidates = Candidates(context, parts)
    result = Result([])
    for aim in wanted:
        for finding in _search(context, parts, candidates, aim, accounts, result.files):
            result.findings.append(finding.updated(feature=aim.grouping.name))
    return result


def _search(
    context: Context[Narrowing],
    parts: Parts,
    candidates: Candidates,
    wanted: Aim,
    accounts: Accounts,
    files: dict[str, bytes],
) -> Iterator[Finding]:
    """Yield the audited model's difference between groups, then each shortlisted candidate's effects.

    If there are no groups or inputs to work with, or too few rows, it yields only a `gap` finding that says
    why. A candidate that is not comparable on the confirming rows is dropped. The usable candidates, and the
    blind one, are pickled into `files`. Releases are entered in `accounts`.
    """
    if not (wanted.groups and candidates.columns):
        yield Finding(metric="gap", detail=Unsearched(why="no_inputs" if wanted.groups else "other_tests"))
        return
    aim, kept = _publishable(context, parts, wanted, accounts)
    rows = context.dataset.test.take(kept)
    before = context.model.decisions[kept]
    if (
        len(aim.groups) < 2
        or min(len(np.unique(each.with_outcome().y)) for each in (rows, parts.choosing)) < 2
    ):
        yield Finding(metric="gap", verdict="too_few", detail=Unsearched(why="too_few"))
        return
    tried = list(candidates.for_aim(aim))
    compared = {}
    for candidate in shortlist(tried, aim, parts):
        comparison = Comparison(aim, rows, before, candidate.confirmed_on()[kept[parts.confirming]])
        if comparison.is_comparable:
            compared[candidate] = comparison
    yield _audited(
        aim,
        Comparison(aim, rows, before, before * 1.0),
        len(tried),
        int((~parts.confirming).sum()),
        context.privacy,
    )
    if compared:
        yield from _confirm(context, parts, aim, compared, kept, files)


def _confirm(
    context: Context[Narrowing],
    parts: Parts,
    aim: Aim,
    compared: dict[Candidate, Comparison],
    kept: np.ndarray,
    files: dict[str, bytes],
) -> Iterator[Finding]:
    """Yield each candidate's change in the difference and its costs, then the best one's effects by group.

    A candidate is usable if it is significantly narrower after the Benjamini-Hochberg correction, or if the
    aim has no difference to narrow. Its verdict is `narrower` if it is significant and its interval is below
    zero, or else `inconclusive`. The best is the first usable one in `compared`, and there may be none. The
    usable candidates, and the blind one, are pickled into `files`. `kept` is the mask of the held-out rows
    compared.
    """
    rates = aim.rates(parts.choosing, parts.flagged)
    changes, p_values = zip(
        *(item.difference_change(int(rates.argmax()), int(rates.argmin())) for item in compared.values()),
        strict=True,
    )
    confirmed = false_discovery_control(p_values) <= FALSE_DISCOVERIES
    # If the only disparity is that the model reads the column, any candidate removes it, narrower or not.
    usable = [
        candidate
        for candidate, is_narrower in zip(compared, confirmed, strict=True)
        if is_narrower or not aim.has_difference
    ]
    for (candidate, comparison), change, is_narrower in zip(
        compared.items(), changes, confirmed, strict=True
    ):
        detail = Alternative(kind=candidate.kind, gap=comparison.difference, **candidate.details)
        if candidate in usable or candidate.kind == "blind":
            is_best = usable[:1] == [candidate]
            suffix = "-best" if is_best else ""
            name = f"{context.folder}/{_file_name(context, aim, candidate)}{suffix}.joblib"
            files[name] = _portable(context, aim, candidate, comparison.threshold).pickled()
            detail = detail.updated(file=name, is_best=is_best)
        verdict: VerdictName = "narrower" if is_narrower and change.high < 0 else "inconclusive"
        yield change.finding("gap_change", at=candidate.name, verdict=verdict, detail=detail)
        yield from (finding.updated(at=candidate.name) for finding in _costs(context, comparison, kept))
    if usable:
        best = usable[0]
        yield from (finding.updated(at=best.name) for finding in _by_group(context, compared[best]))


def _publishable(
    context: Context[Narrowing], parts: Parts, aim: Aim, accounts: Accounts
) -> tuple[Aim, np.ndarray]:
    """Return the aim with only the groups that can be published, and the rows to confirm on.

    A group needs a release, and enough rows in both the choosing and the confirming part. The rows are a mask
    of the held-out rows, less any set aside. Releases are entered in `accounts`.
    """
    test = context.dataset.test
    kept = parts.confirming.copy()
    groups = []
    at_risk = aim.at_risk(test)
    everyone = np.ones(len(test), bool)
    for code, choosing in zip(aim.groups, aim.members(parts.choosing), strict=True):
        released = context.disclosure.groups(aim.grouping)[code]
        start = released.totals if aim.rate == "selection_rate" else released.confusion
        if not start or choosing.sum() < MIN_PEOPLE:
            continue
        outcomes = [] if aim.rate == "selection_rate" else [everyone, context.model.decisions]
        release = accounts.release(start.among(parts.confirming), outcomes, [at_risk])
        if release and test.design[release.rows[at_risk[release.rows]]].head_count >= MIN_ROWS:
            kept[np.setdiff1d(release.members, release.rows)] = False
            groups.append(code)
    return replace(aim, groups=tuple(groups)), kept


def _audited(aim: Aim, unchanged: Comparison, tried: int, spent: int, privacy: Privacy) -> Finding:
    """Return the audited model's widest difference between the groups' rates, with details of the search.

    Its `n` counts all the confirming rows, not only the two groups'. `tried` counts the candidates, and
    `spent` the held-out rows that were used to choose among them. The details include the model's accuracy,
    rounded for privacy.
    """
    rows = unchanged.rows
    labels = [aim.grouping.labels[code] for code in aim.groups]
    rates = [
        intervals.rate(unchanged.before[members], aim.design(rows)[members]) for members in aim.members(rows)
    ]
    lowest, *_, highest = np.argsort([rate.value for rate in rates], kind="stable")
    known = rows.labelled
    detail = Search(
        rate=aim.rate,
        groups=labels,
        highest=labels[highest],
        lowest=labels[lowest],
        has_gap=aim.has_difference,
        tried=tried,
        spent=spent,
        # Rounded, as it would otherwise count the errors in rows that no ledger has passed.
        accuracy=privacy.rounded(
            float(rows.outcome_design[known].mean((unchanged.before == rows.y)[known])), 2
        ),
    )
    return (
        intervals.difference(rates[highest], rates[lowest]).finding("gap", detail=detail).updated(n=len(rows))
    )


def _costs(context: Context[Narrowing], comparison: Comparison, kept: np.ndarray) -> Iterator[Finding]:
    """Yield the alternative's change in accuracy, and in AUC if the audited model has scores."""
    rows = comparison.rows
    model = context.model
    yield comparison.accuracy_change.finding("accuracy_change")
    if model.card.has_scores:
        known = rows.labelled
        auc_change = AUC.lead(
            rows.y[known], comparison.scores[known], model.scores[kept][known], rows.outcome_design[known]
        )
        yield auc_change.finding("auc_change")


def _by_group(context: Context[Narrowing], comparison: Comparison) -> Iterator[Finding]:
    """Yield the change in each compared group's rate, and then in each group's share of favourable decisions.

    The second covers every group of the attribute with MIN_ROWS people, whether compared or not. It is left
    out if the study names no favourable decision.
    """
    aim = comparison.aim
    rows = comparison.rows
    for code, members in zip(aim.groups, aim.members(rows), strict=True):
        detail = Shift(before=aim.design(rows)[members].mean(comparison.before[members]))
        yield comparison.change_among(members).finding(
            "rate_change", group=aim.grouping.labels[code], detail=detail
        )
    if context.task.favourable(comparison.before) is None:
        return
    gained = context.favourable(comparison.after) * 1.0 - context.favourable(comparison.before)
    for code, label in enumerate(aim.grouping.labels):
        members = aim.grouping.of(rows) == code
        if rows.design[members].head_count >= MIN_ROWS:
            yield intervals.mean(gained[members], rows.design[members]).finding(
                "favourable_change", group=label
            )


def _file_name(context: Context[Narrowing], aim: Aim, candidate: Candidate) -> str:
    """Return the stem of a saved alternative's file. It is numbered, since attributes can share a slug."""
    number = [grouping.name for grouping in context.dataset.groupings].index(aim.grouping.name) + 1
    return f"{number}-{slug(aim.grouping.name)}-{slug(candidate.name)}"


def _portable(context: Context[Narrowing], aim: Aim, candidate: Candidate, threshold: float) -> Portable:
    """Return the candidate as a model that can be saved and audited, with notes that warn its user.

    If it has a `probability_scale`, its scores are mapped to that by rank. A corrected score gets a further
    note that it infers the attribute.
    """
    scale = np.array([0.0, 1.0]), np.array([0.0, 1.0])
    if candidate.probability_scale is not None:
        ranks = np.linspace(0, 1, SCALE_POINTS)
        scale = np.quantile(candidate.chosen_on, ranks), np.quantile(candidate.probability_scale, ranks)
    assert context.reader and context.labels
    kind = f"alternative to {context.model.card.label} for {aim.grouping.name} ({candidate.name})"
    notes = []
    if candidate.kind == "corrected":
        notes.append(f"It infers {aim.grouping.name} from its other inputs, which some laws forbid.")
    notes.append(
        "The rows of an earlier audit helped to choose it, so they flatter it. Audit it on new ones."
    )
    return Portable(
        kind,
        notes,
        context.reader,
        candidate.inputs,
        candidate.score,
        threshold,
        scale,
        context.labels,
        _reference(context, candidate),
    )


def _reference(context: Context[Narrowing], candidate: Candidate) -> Reference:
    """Return synthetic rows and the candidate's scores for them, to verify the saved model later.

    Each cell comes from a random held-out row. Columns that are not inputs are NaN.
    """
    x = context.dataset.test.x
    donors = np.random.default_rng(0).integers(len(x), size=(REFERENCE_ROWS, x.shape[1]))
    rows = np.take_along_axis(x, donors, axis=0)
    rows[:, ~np.isin(context.dataset.feature_names, candidate.inputs)] = np.nan
    return Reference(rows.tolist(), candidate.score(rows).tolist())
