"""Run the experiments: read tables and models, analyse them, and write artifacts."""
