"""Stability over time: follow the models and their inputs by period, and date significant changes."""

from auditfolio.experiments.analyses.stability.distributions import of_inputs
from auditfolio.experiments.analyses.stability.families import FAMILIES
from auditfolio.experiments.analyses.stability.periods import Periods, periods_of
from auditfolio.experiments.analyses.stability.steps import level_for
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.analyses.stability.unjudged import unjudged_periods
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.stats.power import detectable
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.plots.stability import PeriodsPlot, StabilityPlot
from auditfolio.specs.settings import WithTime
from auditfolio.study import Domain

# The probability of any false alarm in the inputs, or in one model: with four models, 5% in all.
ALPHA = 0.01
# A search that could miss these is inconclusive: the usual mark of a major PSI, and the difference between a
# good model's AUC and a poor one's.
LARGE_PSI = 0.25
LARGE_AUC = 0.1


def check(dataset: Dataset, settings: WithTime, domain: Domain) -> None:
    """Raise UserError if the time column cannot date the rows."""
    assert settings.time
    periods_of(dataset, settings.time)


def run_on_table(context: Context[WithTime]) -> Result:
    """Return each period's size and each feature's population stability index (PSI), with change points.

    If any feature is followed, the minimum detectable PSI of the hardest one comes last. Raises NotApplicable
    without a time column or two periods, and UserError if the column cannot date the rows.
    """
    periods = _periods(context)
    time = context.settings.time
    assert time
    tracks = list(of_inputs(context.dataset, periods, time.column))
    findings = [
        Finding(metric="rows", at=label, value=len(rows))
        for label, rows in zip(periods.labels, periods.rows, strict=True)
    ]
    findings += _findings(tracks, periods)
    if tracks:
        size = max(_detectable(track, len(tracks)) for track in tracks)
        findings.append(detectable("detectable_psi", size, LARGE_PSI))
    return Result(findings, _plot(context, periods))


def run(context: Context[WithTime]) -> Result:
    """Return the model's decisions, errors and group differences by period, with change points.

    It also gives the outcome rates, the periods whose errors cannot be judged, and the minimum detectable
    changes. Raises NotApplicable without a time column or two periods, and UserError if the column cannot
    date the rows.
    """
    periods = _periods(context)
    measures = FAMILIES[context.dataset.task_spec.family](context, periods)
    tracks = list(measures.tracks())
    # Multiclass has a track of the first metric for each class; other tasks have one.
    size = max(_detectable(track, len(tracks)) for track in tracks if track.metric == tracks[0].metric)
    findings = [
        *_findings(tracks, periods),
        *measures.outcome_rates(),
        *unjudged_periods(context, measures, periods, tracks),
        detectable("detectable_change", size, measures.large_change),
    ]
    findings += [
        detectable("detectable_auc", _detectable(track, len(tracks)), LARGE_AUC)
        for track in tracks
        if track.metric == "auc"
    ]
    plot: StabilityPlot = {**_plot(context, periods), "groups_left_out": measures.groups_left_out}
    return Result(findings, plot)


def _periods(context: Context[WithTime]) -> Periods:
    """Return the held-out rows' periods. Raises NotApplicable without a time column or two periods.

    Raises UserError if the column cannot date the rows.
    """
    if not context.settings.time:
        raise NotApplicable("The study names no column that dates the rows. Set time.")
    periods = periods_of(context.dataset, context.settings.time)
    if len(periods) < 2:
        raise NotApplicable(
            f"The held-out rows do not fill two periods of {MIN_ROWS} people. Set a shorter time.every, or "
            "hold out a longer time."
        )
    return periods


def _findings(tracks: list[Track], periods: Periods) -> list[Finding]:
    """Return the findings of all tracks, with ALPHA divided among them (Bonferroni)."""
    return [finding for track in tracks for finding in track.findings(periods, ALPHA / len(tracks))]


def _detectable(track: Track, n_tracks: int) -> float:
    """Return the track's minimum detectable step, when ALPHA is divided among `n_tracks`."""
    return track.series.detectable(level_for(track.series, ALPHA / n_tracks))


def _plot(context: Context[WithTime], periods: Periods) -> PeriodsPlot:
    """Return the periods' labels and unit, the time setting, and the number of undated held-out rows."""
    time = context.settings.time
    assert time
    return PeriodsPlot(
        column=time.column,
        asked=time.every,
        unit=periods.unit,
        periods=periods.labels,
        undated=int((periods.codes < 0).sum()),
    )
