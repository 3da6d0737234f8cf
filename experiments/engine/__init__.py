"""Plan a run, dispatch its jobs, and keep what is done."""
