"""A file for each built-in analysis. Each defines `SPEC`, an `Analysis`."""
