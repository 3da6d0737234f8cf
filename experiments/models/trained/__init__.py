"""The models that auditfolio trains. Each file defines `fit(dataset, seed)`, which gives a `Fit`."""
