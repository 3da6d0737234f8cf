"""A small slice of `make validate`."""

from support import validated


def test_a_deciding_word_is_found_and_a_harmless_one_is_not():
    shares = validated("shortcuts_text", ["deciding: sets the label of 15%", "harmless: in half of each"], 1)
    assert shares["the word is found"] == 1
    assert shares["false alarm: any word"] == shares["false alarm: another word"] == 0
