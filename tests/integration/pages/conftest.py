import pytest

from tests.support.canvas import BROWSER_OPTIONS, find_browser

SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 700}},
    "phone": {"viewport": {"width": 380, "height": 700}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (executable := find_browser()):
        pytest.skip("needs Chromium")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=BROWSER_OPTIONS)


@pytest.fixture
def open_page(browser):
    """`open_page(screen)` returns a new page. A script error or a policy violation in it fails the test."""
    pages, errors = [], []

    def record_error(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    def create_page(screen="desktop"):
        pages.append(page := browser.new_page(**SCREENS[screen]))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", record_error)
        return page

    yield create_page
    for page in pages:
        page.close()
    assert errors == []
