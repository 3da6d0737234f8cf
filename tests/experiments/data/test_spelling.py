"""Accents and compatibility forms do not hide a word."""

import unicodedata

import pytest

from auditfolio.experiments.data.parsing.no_answer import is_no_answer
from auditfolio.experiments.data.parsing.spelling import without_accents


def test_accents_go_and_other_scripts_stay_whole():
    assert without_accents("Renée Nguyễn, ﬁ") == "Renee Nguyen, fi"
    assert without_accents("한국어 が हिन्दी") == "한국어 が हिन्दी"


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Non renseigné", True),
        ("Préfère ne pas répondre", True),
        ("PREFIRO NÃO DIZER", True),
        ("Unspeciﬁed", True),
        ("Ｕｎｋｎｏｗｎ", True),
        ("Métis", False),
        ("Māori", False),
    ],
)
def test_a_refusal_to_answer_is_found_however_its_letters_are_encoded(value, expected, form):
    assert is_no_answer(unicodedata.normalize(form, value)) is expected
