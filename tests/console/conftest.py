import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time

import pytest
from websockets.sync.client import connect

from grouser import Guidance, load_scenario
from grouser.console.guided import GuidedController
from grouser.console.server import WebServer, listen

PATIENCE = 60  # s; only a failing test waits this long
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET = "background-networking", "component-update", "sync", "quic", "gpu"


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@pytest.fixture
def until():
    return wait_for


class Address(str):
    """The operator's address, which also has the instructor's."""

    instructor = ""


@pytest.fixture
def serve():
    """Serves a controller on free ports of loopback, and gives its address."""
    with contextlib.ExitStack() as stack:

        def start(controller):
            server = stack.enter_context(
                WebServer({seat: stack.enter_context(listen(0)) for seat in controller.screens})
            )
            server.show(controller)
            loop = threading.Thread(target=controller.run)
            loop.start()
            stack.callback(loop.join)
            stack.callback(controller.end, "The test is over.")
            address = Address(server.urls["operator"])
            address.instructor = server.urls.get("instructor")
            return address

        yield start


@pytest.fixture
def console(monkeypatch, request):
    """Starts a console on level ground, and gives its `Guidance` and its address."""
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    runs = contextlib.ExitStack()
    request.addfinalizer(runs.close)

    def start(keys=(), prepare=bool, **options):
        scenario = load_scenario(None, {"terrain.source": "flat", **dict(keys)})
        guidance = runs.enter_context(Guidance(scenario, **options))
        prepare(guidance)
        return guidance, request.getfixturevalue("serve")(GuidedController(guidance))

    return start


@pytest.fixture
def command(tmp_path):
    """Starts the grouser command, and gives its process and the addresses that it prints."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, addresses=1):
            line = [sys.executable, "-m", "grouser", *map(str, arguments), "--no-browser", "--port", "0"]
            process = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=tmp_path))
            stack.callback(process.kill)
            return process, *(process.stdout.readline().split()[-1] for _ in range(addresses))

        yield start


class Client:
    """A viewer that speaks the page's protocol."""

    def __init__(self, socket):
        self.socket, self.latest, self._asked = socket, {}, 0
        self.read()

    def read(self):
        while (message := self.socket.recv(PATIENCE)) != "end\nnull":
            topic, _, body = message.partition("\n" if isinstance(message, str) else b"\n")
            self.latest[topic] = json.loads(body) if isinstance(body, str) else body
        self.socket.send('{"do": "next"}')
        return self.latest

    def ask(self, command, /, **arguments):
        """The refusal, if there is one."""
        self._asked += 1
        self.socket.send(json.dumps({"do": command, "id": self._asked, "with": arguments}))
        wait_for(lambda: self.read().get("reply", {}).get("id") == self._asked)
        return self.latest["reply"]["error"]


@pytest.fixture
def client():
    with contextlib.ExitStack() as stack:

        def join(url, **options):
            address = url.replace("http", "ws", 1).replace("/?", "/socket?")
            return Client(stack.enter_context(connect(address, proxy=None, max_size=None, **options)))

        yield join


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(scope="session")
def playwright():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("playwright is not installed")
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def chromium(playwright):
    path = os.environ.get("GROUSER_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        lacking("there is no Chromium on PATH, and GROUSER_BROWSER names none")
    flags = ["--no-first-run", "--no-proxy-server", "--enable-unsafe-swiftshader"]
    return playwright.chromium.launch(executable_path=path, args=flags + [f"--disable-{name}" for name in QUIET])


@pytest.fixture
def firefox(playwright):
    """The system's own build, driven by WebDriver BiDi. It looks up no name, so it can reach only loopback."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        lacking("there is no Firefox on PATH")
    quiet = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
    with contextlib.closing(
        playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=quiet)
    ) as browser:
        yield browser


@pytest.fixture
def browser(request):
    """Chromium, unless a test names another by this parameter."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one has an error or asks anything of another host.

    Without a graphics card the 3D view costs more than all the rest, so only the tests that look at it have it.
    """
    context = browser.new_context(viewport={"width": 1024, "height": 700})
    context.set_default_timeout(1000 * PATIENCE)
    context.add_init_script(NO_WEBGL)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    context.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))

    def open_page(url, scene=False, script=""):
        page = context.new_page()
        page.add_init_script(f"window.drawsScene = {json.dumps(scene)}; {script}")
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture
def operate(visit):
    """Opens a page, and waits until it has control."""

    def open_page(url, **options):
        page = visit(url, **options)
        page.get_by_text("You have control").wait_for(state="attached")
        return page

    return open_page


@pytest.fixture
def latest():
    """A page's newest value of a topic."""
    return lambda page, topic: page.evaluate("async (topic) => (await import('/feed.js')).latest[topic]", topic)


NO_WEBGL = """
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, ...options) {
  return kind === "2d" || window.drawsScene ? getContext.call(this, kind, ...options) : null;
};
"""
