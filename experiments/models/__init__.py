"""One file for each kind of model. A trained kind defines `fit(dataset, seed)`, which returns a Fit."""
