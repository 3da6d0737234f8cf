"""A file for each analysis, or a folder with its private helpers.

Each defines `run(context)` for a model and, as its spec says, `run_on_table(context)` and
`check(dataset, settings, domain)`. A run returns a Result, or raises NotApplicable. Only a run gives
verdicts.
"""
