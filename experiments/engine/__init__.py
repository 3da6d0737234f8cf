"""Plan a run, dispatch its jobs, and cache their results."""
