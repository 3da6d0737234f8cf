import numpy as np
import pandas as pd
import pytest

from auditfolio.experiments.data.bins import distribution
from auditfolio.experiments.data.column import describe


@pytest.mark.parametrize(("every", "copies"), [("D", 1), ("D", 24), ("7D", 30), ("MS", 50), ("h", 1)])
def test_evenly_spaced_dates_draw_an_even_histogram_within_their_years(every, copies):
    dates = pd.Series(pd.date_range("2011-01-01", "2012-12-31", freq=every).repeat(copies))
    bars = distribution(*describe(dates, "day", np.arange(len(dates)), []))
    inner = [bar.count for bar in bars[1:-1]]
    assert len(bars) > 8 and max(inner) <= 1.1 * min(inner)
    assert sum(bar.count for bar in bars) == pytest.approx(len(dates), abs=5 * len(bars))
    assert bars[0].label.startswith("2011-01") and bars[-1].end.startswith("2012-12")
