"""Name a table's columns, and leave out those that have no name or cannot be read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing.spelling import loosely, tidy
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain


def renamed(names: Sequence[Any], domain: Domain) -> list[Any]:
    """Return the names after the study's `rename`, which counts columns from 1."""
    return [domain.rename.get(index, name) for index, name in enumerate(names, 1)]


def name_columns(
    table: pd.DataFrame, names: Sequence[Any], domain: Domain, empty: Collection[int] = ()
) -> tuple[pd.DataFrame, TableInfo, dict[str, int]]:
    """Return the table with its columns named, its info, and each name's column index.

    The columns of `table` are labelled by index into `names`, which are tidied after the study's `rename`.
    Columns with no name, or one such as `Unnamed: 0`, are dropped. They are recorded as unread unless they
    are in `empty`. Raises UserError if names repeat.
    """
    found: dict[str, list[int]] = {}
    unnamed = {}
    for index, name in enumerate(map(tidy, renamed(names, domain))):
        if name and not re.fullmatch(r"Unnamed: [\d.]+", name, re.IGNORECASE):
            found.setdefault(name, []).append(index)
        elif index in table and index not in empty:
            unnamed[f"column {index + 1}"] = "it has no name, like a saved index"
    _refuse_repeats({name: indices for name, indices in found.items() if len(indices) > 1})
    indices = {name: index for name, (index,) in found.items()}
    table = table.reindex(columns=list(indices.values())).set_axis(list(indices), axis=1)
    original_names = {name: names[index] for name, index in indices.items()}
    return table, TableInfo(original_names=original_names, unread_columns=unnamed), indices


def _refuse_repeats(repeats: dict[str, list[int]]) -> None:
    """Raise UserError if there are any `repeats`, which maps a name to its column indices."""
    if not repeats:
        return
    # Names that repeat may be the cells of a row that was taken for the header.
    faults = "; ".join(
        f"columns {', '.join(str(index + 1) for index in indices[:-1])} and {indices[-1] + 1} are "
        f"{'both' if len(indices) == 2 else 'all'} named {quote_cells(name)}"
        for name, indices in repeats.items()
    )
    later = sorted(index + 1 for indices in repeats.values() for index in indices[1:])
    raise UserError(
        f"{faults}. Give each its own name, in the table or with rename: "
        f"{{{', '.join(f'{number}: NEW NAME' for number in later)}}}."
    )


def leave_unread(
    table: pd.DataFrame, info: TableInfo, reasons: dict[str, str], domain: Domain
) -> tuple[pd.DataFrame, TableInfo]:
    """Return the table without the columns in `reasons`, and its info with those reasons.

    Raises UserError if the study needs one.
    """
    if needed := [name for name in reasons if is_needed(name, domain)]:
        raise UserError(
            f"the study needs the column {needed[0]!r}, but {reasons[needed[0]]}. Save it as text or numbers."
        )
    original_names = {name: original for name, original in info.original_names.items() if name not in reasons}
    info = replace(info, original_names=original_names, unread_columns=info.unread_columns | reasons)
    return table.drop(columns=list(reasons)), info


def is_among(name: str, names: Collection[str | None]) -> bool:
    """Whether `name` matches one of `names`, ignoring letter case and taking underscores as spaces."""
    return loosely(name) in {loosely(other) for other in names if other}


def is_needed(name: str, domain: Domain) -> bool:
    """Whether the study names the column for its values.

    Being named only under `exclude` or `columns` does not count, except as a member of a `one_hot`. Names
    match loosely.
    """
    named = [
        column for column, setting in named_columns(domain).items() if setting not in ("exclude", "columns")
    ]
    return is_among(
        name, [*named, *(member for column in domain.columns.values() for member in column.one_hot)]
    )


def named_columns(domain: Domain) -> dict[str, str]:
    """Return each column that the study names, with one setting that names it.

    Of several settings, a central one such as `target` or `id` wins over `exclude` and `columns`. The members
    of a `one_hot` are not included.
    """
    settings = {
        "columns": list(domain.columns),
        "exclude": domain.exclude,
        "leave_out": list(domain.leave_out),
        "split": [domain.split_column] if domain.split_column else [],
        "sensitive": list(domain.sensitive),
        "features": domain.features or [],
        "scores": [name for model in domain.models for name in model.score_columns],
        "decisions": [model.decisions for model in domain.models if model.decisions],
        "exposure": [model.exposure for model in domain.models if model.exposure],
        "offset": [name for model in domain.models if (name := model.offset_columns.get("offset"))],
        "weights": [domain.weights] if domain.weights else [],
        "counts": [domain.counts] if domain.counts else [],
        "production_scores": [model.production_scores for model in domain.models if model.production_scores],
        domain.medium: [domain.media_column] if domain.media_column else [],
        "id": [domain.id] if domain.id else [],
        "target.duration": [domain.target.duration] if domain.target.duration else [],
        "target": [domain.target.column] if domain.target.column else [],
    }
    core = {name: setting for setting, names in settings.items() for name in names}
    return domain.named_columns() | domain.needed_features() | core
