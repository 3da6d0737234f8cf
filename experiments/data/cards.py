"""Build the publishable description of a domain's table and its columns."""

from datetime import date

import numpy as np

from auditfolio.experiments.data.bins import distribution
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.parsing.spelling import fold
from auditfolio.results.artifacts import ColumnCard, DomainCard
from auditfolio.study import ColumnSettings, Domain


def domain_card(name: str, key: str, domain: Domain, loaded: Loaded) -> DomainCard:
    """Return what the site may show of a domain's data and settings, dated today."""
    dataset = loaded.dataset
    return DomainCard(
        name=name,
        key=key,
        title=domain.title or name,
        description=domain.description,
        intended_use=domain.intended_use,
        date=date.today().isoformat(),
        credit=domain.credit,
        link=domain.link,
        rows_are=domain.rows_are,
        medium=domain.medium,
        tables=loaded.tables,
        images=dataset.media.pixel_digest if isinstance(dataset.media, Images) else None,
        outcome=loaded.rows.outcome,
        counts=loaded.counts,
        split=loaded.rows.how,
        columns=[_column_card(column, dataset, domain) for column in dataset.features + dataset.others],
        columns_left_out=loaded.columns_left_out,
        strata=domain.strata,
        edges=domain.edges,
        unobserved=domain.unobserved,
        analyses=domain.due,
        publishes_rows=domain.publish.rows,
        is_confidential=domain.publish.exact,
        tolerance=domain.model_dump(include={"tolerance"})["tolerance"],
        may_use=[name for name, settings in domain.sensitive.items() if settings.may_use],
    )


def _column_card(column: Column, dataset: Dataset, domain: Domain) -> ColumnCard:
    """Return a column's publishable summary over all three parts, with its histogram.

    `unseen` counts the held-out rows whose level is in no training row. It is 0 for numbers, or without
    training rows. A category's display names are kept only for its common levels.
    """
    settings = domain.columns.get(column.name, ColumnSettings())
    is_feature = column in dataset.features
    train, validation, test = (
        rows.x[:, dataset.features.index(column)] if is_feature else rows.others[column.name]
        for rows in (dataset.train, dataset.validation, dataset.test)
    )
    values = np.concatenate([train, validation, test])
    names = {fold(level): name for level, name in settings.names.items()}
    # The study's own words may be published; a level that it does not name as written may not.
    common = [column.levels[code] for code in column.common] if column.is_category else list(names)
    unseen = (~np.isin(test, train) & ~np.isnan(test)).sum() if column.is_category and len(train) else 0
    return ColumnCard(
        name=column.name,
        label=settings.label or column.name,
        unit=settings.unit,
        kind=column.kind,
        is_feature=is_feature,
        is_private=column.is_private,
        missing=np.isnan(values).sum(),
        names={level: names[fold(level)] for level in common if fold(level) in names},
        bars=distribution(column, values, domain.publish.privacy.count_step),
        unseen=unseen,
    )
