"""The analyses. Each is one module, or a package with its private helpers.

Each defines `run(context)` for a model and, if its spec says so, `run_on_table(context)` and `check(dataset,
settings, domain)`. A run returns a Result or raises NotApplicable. Verdicts are given here and nowhere else.

An analysis that treats families of tasks differently has a `dict[Family, ...]` with an object for each.
"""
