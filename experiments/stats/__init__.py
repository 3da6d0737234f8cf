"""Estimates, confidence intervals and verdicts, independent of any model."""
