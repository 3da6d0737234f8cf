import numpy as np
import pandas as pd
import pytest
from media import media_audit, review_chance, reviews
from media_files import held_out, opened_in

from auditfolio.errors import UserError
from support import supplied

MODEL = supplied(review_chance, wrap=False)
AWKWARD = [
    'She said "no", twice; then, | left',
    "Dear shop, hello\nI liked it, mostly\r\nYours, A",
    "  spaces stay\t",
    "NA",
    "007",
    "お茶が美味しい。",
    "الشاي لذيذ 🍵",
    "=1+1",
]


@pytest.mark.parametrize("kind", ["csv", "tsv", "parquet", "categories"])
@pytest.mark.parametrize("order", [["text", "y"], ["y", "text"]])
def test_texts_reach_the_model_as_written_and_empty_ones_are_left_out(tmp_path, kind, order):
    table, path = reviews(80)[order], tmp_path / f"t.{kind.replace('categories', 'parquet')}"
    table["text"] = [*AWKWARD, *table["text"][len(AWKWARD) : -3], "", None, " \n"]
    if kind.endswith("sv"):
        table.to_csv(path, sep="," if kind == "csv" else "\t", index=False)
    else:
        table.astype({"text": "category" if kind == "categories" else "str"}).to_parquet(path)
    audit = opened_in(tmp_path, path.name, image=None, text="text", models=[MODEL])
    assert held_out(audit) == table["text"][:-3].tolist()
    assert audit.card.counts.left_out["their text is empty"] == 3


def test_a_text_that_is_too_long_is_named_by_its_row():
    table = reviews(80)
    table.loc[4, "text"] = "word " * 30_000
    with pytest.raises(UserError, match=r"row 5 .*150,000 characters"):
        media_audit(table, MODEL)


def test_a_long_text_that_repeats_is_one_person_and_a_short_one_is_not():
    table = pd.concat([reviews(200)] * 2 + [pd.DataFrame({"text": ["Fine"] * 40, "y": 1})], ignore_index=True)
    dataset = media_audit(table).dataset
    train, test = (set(dataset.media.read(rows.places)) for rows in (dataset.train, dataset.test))
    assert train & test == {"Fine"}


@pytest.mark.parametrize(
    "words", [("好", "坏", "茶很{}喝"), ("काम", "कीम", "यह {} है"), ("да", "нет", "чай {}")]
)
def test_the_trained_model_reads_other_scripts(words):
    y = np.arange(200) % 2
    audit = media_audit(pd.DataFrame({"text": [words[2].format(words[each]) for each in y], "y": y}))
    assert (audit.models["tfidf"].decisions == audit.dataset.test.y).all()
