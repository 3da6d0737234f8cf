"""A gallery's pictures enlarge, from disk, by mouse and by keyboard."""

from playwright.sync_api import expect

GALLERY = """<article>
<figure class="gallery"><figcaption>Maps</figcaption><button type="button" class="enlarge">
<span class="picture"><img alt="An average" width="50" height="50"></span></button></figure></article>"""


def test_a_picture_enlarges_and_gives_the_focus_back(page, site, tmp_path):
    script = (site / "assets/pictures.js").as_uri()
    (tmp_path / "page.html").write_text(f'{GALLERY}<script src="{script}"></script>', encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    dialog = page.get_by_role("dialog")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Maps. An average")
    expect(dialog.locator("img")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(page.locator(".enlarge")).to_be_focused()
    page.locator(".enlarge").click()
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()
