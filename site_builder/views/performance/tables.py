"""The heading that explains the small figures in a table of metrics."""

from collections import Counter
from dataclasses import replace

from auditfolio.site_builder.components.tables import Table


def captioned(table: Table) -> Table:
    """Return a copy of the table whose first heading labels any intervals and gives the most common n.

    Cells with that n no longer repeat it. The copy keeps the name that embeds use, which is the old heading
    if the table had no name.
    """
    cells = [cell for _, row in table.rows for cell in row]
    heading, *columns = table.header
    if any(cell.finding and cell.finding.low is not None for cell in cells):
        heading += ", with 95% CI"
    sizes = Counter(note for cell in cells for note in cell.notes if note.startswith("n = "))
    usual = max(sizes, key=sizes.__getitem__, default=None)
    if usual:
        heading += f" ({usual}{' unless shown' if len(sizes) > 1 else ''})"
    rows = [
        (label, [replace(cell, notes=tuple(note for note in cell.notes if note != usual)) for cell in row])
        for label, row in table.rows
    ]
    return replace(table, header=[heading, *columns], rows=rows, name=table.name or table.header[0])
