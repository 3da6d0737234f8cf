import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SITE = Path(os.environ.get("SITE", "build/site")).resolve()


def kind(name):
    """Pages of one kind come from one template: an analysis in any domain, any case, any model card."""
    return re.sub(r"^results/[^/]+/(?:(case|model)-.*)?", r"results/\1", name)


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        names = sorted(
            path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html") if path.name != "404.html"
        )
        assert names, f"Build the demo into {SITE} first"
        # The largest page of a kind has the most to get wrong.
        largest = {kind(name): name for name in sorted(names, key=lambda name: (SITE / name).stat().st_size)}
        metafunc.parametrize(
            ("name", "stands_for_its_kind"), [(name, name in largest.values()) for name in names], ids=names
        )


@pytest.fixture(scope="session")
def site():
    return SITE


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium")
        )


@pytest.fixture
def page(browser):
    """Fails its test on any console error, or any request that fails or leaves for another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    opened, problems = context.new_page(), []
    local = ("file:", "blob:", "data:", "http://127.0.0.1:")
    opened.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on(
        "request", lambda request: None if request.url.startswith(local) else problems.append(request.url)
    )
    yield opened
    context.close()
    assert not problems


@pytest.fixture(scope="session")
def serve():
    """Serves a site's parent folder, so that the site lies under a sub-path."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    servers = {}

    def address(folder):
        if folder not in servers:
            servers[folder] = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder.parent))
            threading.Thread(target=servers[folder].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[folder].server_port}/{folder.name}"

    yield address
    for server in servers.values():
        server.shutdown()
