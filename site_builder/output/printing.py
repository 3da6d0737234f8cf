"""Print the report to PDF with an installed Chrome or Chromium."""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from pypdf import PdfReader

from auditfolio.errors import UserError
from auditfolio.site_builder.output.report_file import with_page_numbers

BROWSERS = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
)
OPTIONS = (
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--no-first-run",
    "--no-pdf-header-footer",
    "--generate-pdf-document-outline",
)
# charts.js adds this anchor once it has drawn every chart.
CHARTS_DRAWN = "charts-drawn"
TIMEOUT_SECONDS = 600
INSTEAD = "Or write the report as HTML, with --to report.html."


def find_browser() -> str:
    """Return the path of the browser that CHROMIUM names, or else of a usual one, or raise UserError."""
    named = os.environ.get("CHROMIUM")
    for name in [named] if named else BROWSERS:
        if path := shutil.which(os.path.expandvars(name)):
            return path
    where = f"CHROMIUM names {named}, which is not a program" if named else "none was found"
    raise UserError(
        f"A PDF needs Chrome or Chromium, and {where}. Install one, or set CHROMIUM to its path. {INSTEAD}"
    )


def print_pdf(report: str, audit_id: str, browser: str) -> bytes:
    """Return the report's HTML as a PDF, with page numbers in its contents.

    It is printed twice, since only the browser knows where the pages break. Raises UserError if the browser
    fails, leaves a chart undrawn, or cannot put the audit id in the margin.
    """
    first = PdfReader(io.BytesIO(_print(report, browser)))
    pages = {
        name.removeprefix("/"): index + 1
        for name, destination in first.named_destinations.items()
        if (index := first.get_destination_page_number(destination)) is not None
    }
    content = _print(with_page_numbers(report, pages), browser)
    final = PdfReader(io.BytesIO(content))
    if f"/{CHARTS_DRAWN}" not in final.named_destinations:
        raise UserError(f"{browser} did not draw every chart, so no PDF was written. {INSTEAD}")
    if audit_id in report and audit_id not in "".join(final.pages[-1].extract_text().split()):
        raise UserError(
            f"{browser} cannot print the audit id on each page. That needs version 131. {INSTEAD}"
        )
    return content


def _print(report: str, browser: str) -> bytes:
    """Print the HTML once, with a fresh profile. Raises UserError if the browser writes no PDF."""
    # A browser that is installed as a snap cannot read the system's temporary folder.
    parent = Path.home() if "/snap/" in browser or Path("/snap/bin", Path(browser).name).exists() else None
    with tempfile.TemporaryDirectory(prefix="auditfolio-", dir=parent, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        source = folder / "report.html"
        source.write_text(report, encoding="utf-8")
        pdf = folder / "report.pdf"
        # Chrome refuses to start as root with its sandbox, as in a container.
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        command = [browser, *OPTIONS, *(["--no-sandbox"] if is_root else [])]
        command += [f"--user-data-dir={folder / 'profile'}", f"--print-to-pdf={pdf}", source.as_uri()]
        try:
            done = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise UserError(f"{browser} did not finish within {TIMEOUT_SECONDS} seconds. {INSTEAD}") from None
        if not pdf.is_file():
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise UserError(f"{browser} wrote no PDF (exit status {done.returncode}). {last_line} {INSTEAD}")
        return pdf.read_bytes()
