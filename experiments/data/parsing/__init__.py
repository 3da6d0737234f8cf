"""Parse a table's cells into numbers, dates and categories."""
