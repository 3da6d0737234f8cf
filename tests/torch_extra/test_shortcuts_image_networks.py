"""A small slice of `make validate`, and digits, which a network rightly reads all over."""

import numpy as np
import pandas as pd
from media import artifact_of, media_audit
from sklearn.datasets import load_digits

from support import validated


def test_deciding_marks_are_found_and_a_harmless_one_is_not():
    settings = ["a deciding mark, fixed", "a deciding mark, moving", "a harmless mark, fixed"]
    assert validated("shortcuts_image", settings, 1).to_dict() == {
        "fixed mark found, at its place": 1,
        "moving mark found": 1,
        "false alarm: any shortcut": 0,
    }


def test_digits_have_no_mark():
    digits = load_digits()
    table = pd.DataFrame({"image": list((digits.images * 15).astype(np.uint8)), "y": digits.target})
    artifact = artifact_of(media_audit(table, target={"column": "y", "task": "multiclass"}), "shortcuts")
    assert artifact.status == "ok" and not any(item.verdict == "suspect" for item in artifact.findings)
