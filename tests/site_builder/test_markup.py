import html
import re

import markdown
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.site_builder.text.markup import literal, script_json

PIECES = [
    "<script>",
    "[a](javascript:x)",
    "*x*{: onclick=y}",
    "a|b",
    "--8<-- ",
    "\n# ",
    "&amp;",
    "`",
    "_",
    "\\",
    "größe",
]


@given(st.lists(st.sampled_from(PIECES) | st.text("ab <>&\"'!#", min_size=1), min_size=1).map("".join))
def test_any_text_comes_through_markdown_as_typed(text):
    page = markdown.markdown(f"| h |\n|---|\n| x{literal(text)}x |", extensions=["tables", "attr_list"])
    (cell,) = re.findall(r"<td>(.*)</td>", page)
    assert "<" not in cell
    assert html.unescape(cell).split() == f"x{text}x".split()


def test_chart_data_cannot_close_its_script():
    assert "<" not in script_json({"label": "</script><!--"})
