"""Store results and fitted models, and decide when they can be reused."""
