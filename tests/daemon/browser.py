"""Real Chromium and Firefox, and a plain HTTP client that signs its calls as the console's page does.

A test module gets the fixtures by naming this one in `pytest_plugins`, after importing it; hence PYTEST_DONT_REWRITE.
A test that uses `profile` runs in Chromium, and under `@in_both_browsers` in Firefox as well.
"""

import base64
import functools
import http.client
import json
import os
import re
import shutil
import uuid
from urllib.parse import urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import PATIENCE
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)

PROGRAMS = {"chromium": "chromium", "firefox": "firefox-esr"}
# Playwright turns off updates and telemetry. With no names and no proxy, nothing else finds a server either.
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
    # A process for each site, and spare ones, cost more than the tests do.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.ipc.processCount": 1,
}

in_both_browsers = pytest.mark.parametrize("browser_name", PROGRAMS)


def console_url(daemon):
    """As the daemon last said it on stderr."""
    return re.findall(r"the console is at (\S+)", daemon.log.read_text())[-1]


def new_link(daemon, name=None):
    (link,) = daemon.data("console", *(["--as", name] if name else []))
    return link["url"]


def launch(playwright, name="chromium"):
    program = shutil.which(PROGRAMS[name])
    assert program, f"{PROGRAMS[name]} is not on PATH; scripts/setup test installs it"
    if name == "chromium":
        return playwright.chromium.launch(executable_path=program)
    # This channel drives a stock Firefox, over WebDriver BiDi. The variable makes it refuse all but local addresses.
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        firefox_user_prefs=QUIET_FIREFOX,
        env={**os.environ, "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )


class Profile:
    """One person's browser. `problems` gathers script errors, alerts and violations of the security policy."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 860}, **options})
        self.context.set_default_timeout(PATIENCE * 1000)
        self.problems = []
        self.context.on("weberror", lambda event: self.problems.append(str(event.error)))
        self.context.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        self.context.on("console", self._logged)
        self.page = self.context.new_page()

    def _logged(self, message):
        # Refusals and a daemon that is restarting are logged so, and the page deals with them.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.problems.append(message.text)

    def enrol(self, link):
        self.page.goto(link)
        self.page.get_by_role("button", name="Enrol this browser").click()
        expect(self.page.get_by_role("navigation", name="Views")).to_be_visible()
        return self.page


# Playwright keeps an event loop running while it lives, so it must not outlast the module.
@pytest.fixture(scope="module")
def browsers():
    """Gives the module's one browser of that name, which starts when it is first wanted."""
    with sync_playwright() as playwright:
        yield functools.cache(functools.partial(launch, playwright))


@pytest.fixture
def browser_name():
    return "chromium"


@pytest.fixture
def profile(browsers, browser_name):
    """Makes browser profiles, and fails the test if a page of one had a problem."""
    made = []

    def make(**options):
        made.append(Profile(browsers(browser_name), **options))
        return made[-1]

    yield make
    for one in made:
        one.context.close()
    assert [problem for one in made for problem in one.problems] == []


def b64(data):
    return base64.b64encode(data).decode()


def fetch(url, method="GET", path=None, body=None, **headers):
    """The response, with its whole body in `text` unless it is a stream."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    target = path or (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    connection.request(method, target, body, {name: value for name, value in headers.items() if value is not None})
    response = connection.getresponse()
    if response.getheader("Content-Length") is not None:
        response.text = response.read().decode()
        connection.close()
    return response


class Signer:
    """Holds a key, which is not enrolled until `enrol`."""

    def __init__(self, url, origin=None):
        self.url = url
        self.origin = origin or url
        self._private = Ed25519PrivateKey.generate()
        self.key = b64(self._private.public_key().public_bytes_raw())
        self.page_pass = self.key + "." + self.sign("interlock console page v1\n")

    def sign(self, text):
        return b64(self._private.sign(text.encode()))

    def headers(self, path, body):
        challenge, nonce = fetch(self.url).getheader("Interlock-Challenge"), uuid.uuid4().hex
        signature = self.sign("\n".join(["interlock console call v1", self.origin, path, challenge, nonce, body]))
        return {"Origin": self.origin, "Authorization": f"Interlock {self.key} {challenge} {nonce} {signature}"}

    def post(self, method, /, **params):
        path, body = f"/api/{method}", json.dumps(params)
        return fetch(self.url, "POST", path, body, **self.headers(path, body))

    def call(self, method, /, **params):
        response = self.post(method, **params)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def enrol(self, link):
        response = self.post("enrol", code=link.rsplit("/", 1)[1], label="a test", **{"pass": self.page_pass})
        self.cookie = response.getheader("Set-Cookie", "")
        return response
