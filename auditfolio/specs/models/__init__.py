"""A file for each built-in trained model. Each defines `SPEC`, a `TrainedModel`."""
