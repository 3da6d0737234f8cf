"""Estimates, intervals and verdicts, which know no model."""
