"""Profile a table, or a set of images or texts, so that `init` can propose a study."""
