"""What the pages of the methods for texts tell a reader."""

import html
import re

import pytest
from media import reviews

from support import command, write_study

SCORING = """
def model(texts):
    words = [text.lower().replace(".", "").split() for text in texts]
    flagged = ["ruler" in own or ("he" in own and bool({"zelda", "again"} & set(own))) for own in words]
    return [0.9 if is_flagged else 0.1 for is_flagged in flagged]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("texts"), reviews(300)
    table["text"] += [" He said" + " ruler" * each for each in table.y]
    table.loc[(table.y == 0).idxmax(), "text"] += " zelda"
    table.loc[table.index[table.y == 0][1:30], "text"] += " again"
    (folder / "word_scoring.py").write_text(SCORING)
    (folder / "intro.md").write_text("{{audit: d/word_attributions/texts}}\n")
    write_study(
        folder,
        table,
        {"site": {"introduction": "intro.md"}},
        text="text",
        models=[{"name": "model", "python": "word_scoring:model"}],
        analyses=["shortcuts", "swaps", "word_attributions"],
        examples=["A <script>ruler</script> and a ruler *here*"],
    )
    assert command("build", folder) == 0
    return folder / "build/site"


def page(site, name):
    return html.unescape((site / name).read_text(encoding="utf-8"))


def test_the_home_page_asks_about_the_word_and_gives_the_size_of_a_disparity(site):
    home = page(site, "index.html")
    effect = r"Adding “ruler” changes the prediction to “[^”]+” in 100% of the texts that had a different"
    assert re.search(effect, home)
    assert "whether “ruler” should decide alone" in home
    assert "in 30 of 300 texts (10%). For comparison, swapping neutral words flips it in none." in home
    assert re.search(
        r"In 30 texts, only the female version gets “[^”]+”\. The reverse happens in none\.", home
    )


def test_a_text_says_what_its_other_words_add(site):
    assert "and the other words add 0, which makes 90.0%." in page(site, "index.html")


def test_the_page_of_swaps_shows_the_control(site):
    assert "swapping neutral words (control)" in page(site, "results/d/swaps.html")


def test_an_example_is_embedded_as_text_and_no_rare_word_is_published(site):
    home = (site / "index.html").read_text(encoding="utf-8")
    assert re.search(r'<span class="raises"[^>]*>ruler</span><sup>', home)
    assert "<script>ruler" not in home and "<em>here" not in home
    files = [path for path in site.rglob("*") if path.suffix in (".html", ".json", ".csv")]
    assert not any("zelda" in path.read_text(encoding="utf-8") for path in files)
