import shutil

import pytest

from adaptnet.reporting import replay

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Neither browser reaches a network, and both load a page afresh on Back. Firefox prefers the dark theme.
PREFERENCES = {
    "network.dns.disabled": True,
    "browser.sessionhistory.max_total_viewers": 0,
    "ui.systemUsesDarkTheme": 1,
}
WIDTH = 390


@pytest.fixture(autouse=True, scope="module")
def no_hurry():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replay, "MOST_SECONDS", 100)
        yield


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    if not (path := shutil.which(request.param) or shutil.which(f"{request.param}-esr")):
        pytest.skip(f"needs `{request.param}` on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if request.param == "chromium":
            started = playwright.chromium.launch(executable_path=path, args=FLAGS)
        else:
            started = playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=PREFERENCES
            )
        yield started
        started.close()


@pytest.fixture
def visit(browser):
    """Opens a page at a phone's width, and fails the test on any console error, dialog or request for a file."""
    is_chromium, faults = browser.browser_type.name == "chromium", []
    options = dict(offline=True, color_scheme="dark") if is_chromium else {}
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, **options)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda one: one.is_navigation_request() or one.url[:5] == "data:" or faults.append(one.url)
    )

    def opened(path):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
        return page

    yield opened
    page.close()
    assert not faults
