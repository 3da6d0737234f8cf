"""Keep each chart as a file of its own, beside one copy of plotly.js."""

import html
import shutil
from importlib.resources import files
from pathlib import Path

from auditfolio.results.artifacts import slug
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.pages.methods import TEMPLATES

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<body style="font-family: system-ui, sans-serif; max-width: 60rem; margin: 1rem auto">
{banner}<figure class="chart"><figcaption>{title}</figcaption><div class="plot"></div>
<script type="application/json">{figure}</script></figure>
<script src="{root}charts.js"></script>
</html>
"""


def plotly_source() -> bytes:
    """Return plotly.min.js, from the installed Plotly."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def copy_plotly(folder: Path) -> None:
    (folder / "plotly.min.js").write_bytes(plotly_source())


def write_plots(plots: dict[Path, str], folder: Path) -> None:
    """Write each plot's HTML at its path under `folder`, with the scripts that all of them share."""
    copy_plotly(folder)
    shutil.copyfile(TEMPLATES / "assets" / "charts.js", folder / "charts.js")
    for path, content in plots.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content, encoding="utf-8")


def add_plot(plots: dict[Path, str], page: str, name: str, chart: Chart, banner: str) -> None:
    """Add the chart to `plots` as a standalone page, at an unused path in a folder named after `page`.

    The file is the slug of `name`, with "-2", "-3" and so on if it is taken. The folder is `page` without its
    suffix or a leading "results/". `banner` is HTML, and is not escaped.
    """
    folder = Path(page.removeprefix("results/")).with_suffix("")
    path = folder / f"{slug(name)}.html"
    copies = 1
    while path in plots:
        copies += 1
        path = path.with_stem(f"{slug(name)}-{copies}")
    plots[path] = PAGE.format(
        banner=banner, title=html.escape(chart.title), figure=chart.script, root="../" * len(folder.parts)
    )
