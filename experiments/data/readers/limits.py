"""How large a table may be."""

from auditfolio.errors import UserError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 5000
MAX_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_CELLS = 500_000_000
MAX_LINE = 1_000_000


def check_size(rows: int = 0, columns: int = 0, size: int = 0, workbook: bool = False) -> None:
    """Raise UserError for more than MAX_ROWS, MAX_COLUMNS, MAX_CELLS (rows times columns) or MAX_BYTES.

    `size` is in bytes, unpacked. For a `workbook`, its limit is MAX_WORKBOOK_BYTES instead.
    """
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
        (size, MAX_WORKBOOK_BYTES if workbook else MAX_BYTES, "bytes unpacked"),
    ):
        if count > limit:
            raise UserError(f"it has over {limit:,} {what}, which is the limit. Audit a part of it.")
