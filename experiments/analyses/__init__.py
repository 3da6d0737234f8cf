"""One file for each method.

Each defines `run(case)` for a model, and may define `run_on_data(case)` for what is the same for all models.
Both return a Result, or raise NotApplicable.
"""
