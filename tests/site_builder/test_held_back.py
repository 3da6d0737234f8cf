import re

from auditfolio.site_builder.output.held_back import held_back

TABLE = '<table class="figures"><tr><td>12</td></tr></table>'
DATA = '<script type="application/json">{"a":"\\u003c"}</script>'
PAGE = f"""# A page

<div class="exhibit" data-search-exclude><span id="here"></span>{TABLE}</div>

<figure class="chart"><figcaption>Searched</figcaption>{DATA}{TABLE.replace("12", "34")}</figure>

Within a paragraph, Markdown reads {TABLE.replace("12", "56")}.
"""


def test_only_the_bulk_is_held_back_and_all_of_it_returns(tmp_path):
    page, built = tmp_path / "page.md", tmp_path / "site/page.html"
    page.write_text(PAGE)
    built.parent.mkdir()
    with held_back({page: [TABLE, DATA, TABLE.replace("12", "34")]}, built.parent):
        built.write_text(page.read_text())
        # The placeholders have random digits.
        light = re.sub(r"[0-9a-f]{64,}", "", page.read_text())
    assert not any(bulk in light for bulk in ("12", "34", "u003c"))
    assert all(kept in light for kept in ('id="here"', "Searched", "56"))
    assert page.read_text() == built.read_text() == PAGE
