import numpy as np
import pandas as pd
import pytest

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.models.supplied.frames import Cast


@pytest.mark.parametrize("dtype", [np.dtype("uint8"), pd.UInt8Dtype()])
@pytest.mark.parametrize("values", [[0, 255], [-1, 3], [3, 256], [0.5, 3]])
def test_a_cast_never_changes_a_value(dtype, values):
    cast = Cast(0, Column("count", "number"), dtype)(np.array(values, float)[:, None])
    assert cast.tolist() == values
    assert (cast.dtype == dtype) == (values == [0, 255])
