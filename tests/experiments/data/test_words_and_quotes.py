"""Words in many scripts, and quotation marks that belong to the texts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import review_chance

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.words import Split, finder
from support import opened, supplied

WORDS = {
    "Thai": ["ไม่", "อร่อย", "น้ำ"],
    "Lao": ["ບໍ່", "ແຊບ"],
    "Khmer": ["ខ្ញុំ", "ឆ្ងាញ់"],
    "Burmese": ["မကောင်း", "ဘူး"],
    "Hindi": ["नहीं", "अच्छा"],
    "Tamil": ["இல்லை", "நல்ல"],
    "Arabic with vowels": ["لَيْسَ", "جَيِّدًا"],
    "Persian with a non-joiner": ["نمی\u200cخواهم", "خوب"],
    "Hebrew with points": ["לֹא", "טוֹב", "צה״ל"],
    "Korean": ["맛이", "없다"],
    "decomposed accents": ["cafe\u0301", "l’e\u0301te\u0301", "co\u00adoperate"],
    "emoji": ["👍🏽", "👨\u200d👩\u200d👧", "🇫🇷", "❤️"],
}


@pytest.mark.parametrize("script", WORDS)
def test_no_word_is_cut_at_a_mark(script):
    text = ", ".join(WORDS[script]) + "!"
    assert Split.of(text).words == WORDS[script]
    assert finder(WORDS[script]).findall(text) == WORDS[script]


def test_a_word_is_not_found_inside_one_that_only_adds_a_mark():
    assert finder(["ไม"]).findall("ไม่ ไม้") == []


def test_ideographs_stand_alone_and_a_missing_space_does_not_join_sentences():
    assert Split.of("不好 good.The end").words == ["不", "好", "good", "The", "end"]


@given(st.text())
def test_splitting_loses_nothing(text):
    split = Split.of(text)
    assert split.keeping([True] * len(split)) == text
    assert [text[start:end] for start, end in split.spans] == split.words


def read_texts(texts, **settings):
    content = "y\ttext\n" + "".join(f"{row % 2}\t{text}\n" for row, text in enumerate(texts))
    model = supplied(review_chance, wrap=False, positive_class=1)
    return list(opened(content, text="text", models=[model], **settings).dataset.media.texts)


@pytest.mark.parametrize("odd", ['"Be kind" said my aunt', '"never closed', 'a 12" pipe'])
def test_quotation_marks_can_be_part_of_the_cells(odd):
    texts = [f"message number {row}" for row in range(60)]
    texts[5] = odd
    assert read_texts(texts, quoting=False) == texts
    if odd.startswith('"'):
        with pytest.raises(UserError, match=r"row 7 .* set quoting: false"):
            read_texts(texts)
