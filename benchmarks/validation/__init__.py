"""A file for each family of methods. Its `TRIALS` maps a setting to a function of a seed, which yields
trials."""
