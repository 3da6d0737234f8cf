"""A user's fitted model, called as its owner calls it."""
