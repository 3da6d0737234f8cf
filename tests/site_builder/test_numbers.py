import pytest

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import CHANGE, DECIMAL, PERCENT


@pytest.mark.parametrize(
    ("style", "figures", "text"),
    [
        (PERCENT, (0.4312, 0.3601, 0.5049), "43% (95% CI 36% to 50%; n = 1,200)"),
        (PERCENT, (0.4312, 0.4262, 0.4362), "43.1% (95% CI 42.6% to 43.6%; n = 1,200)"),
        (PERCENT, (0.997, 0.95, 0.99999), "99.7% (95% CI 95% to over 99.99%; n = 1,200)"),
        (PERCENT, (0, 0, 0.08), "0% (95% CI 0% to 8%; n = 1,200)"),
        (CHANGE, (-0.052, -0.101, -0.003), "−5 points (95% CI −10 to −0.3; n = 1,200)"),
        (DECIMAL, (0.85512, 0.83, 0.88), "0.86 (95% CI 0.83 to 0.88; n = 1,200)"),
    ],
)
def test_a_figure_is_rounded_to_its_interval_but_never_to_none_or_all(style, figures, text):
    value, low, high = figures
    assert style.full(Finding(metric="m", value=value, low=low, high=high, n=1200)) == text
