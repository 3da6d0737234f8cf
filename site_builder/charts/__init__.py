"""The kinds of chart that templates draw findings with."""

from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.lines import budgets, curves, dependence, rates

__all__ = ["budgets", "curves", "dependence", "dots", "rates"]
