import contextlib
import json
import os
import shutil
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


@pytest.fixture
def serve():
    """Serves a controller on a free port of loopback, and gives its address."""
    with contextlib.ExitStack() as stack:

        def start(controller):
            server = stack.enter_context(WebServer(controller, stack.enter_context(listen(0))))
            loop = threading.Thread(target=controller.run)
            loop.start()
            stack.callback(loop.join)
            stack.callback(controller.end, "The test is over.")
            return server.url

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


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("GROUSER_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    lacking = pytest.fail if os.environ.get("CI") else pytest.skip
    if not path:
        lacking("there is no Chromium on PATH, and GROUSER_BROWSER names none")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("playwright is not installed")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", "--no-proxy-server", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=path, args=flags + [f"--disable-{name}" for name in QUIET])


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one has an error or asks anything of another host.

    Without a graphics card the 3D view costs more than all the rest, so only the tests that look at it have it.
    """
    context = browser.new_context(viewport={"width": 1100, "height": 700})
    context.set_default_timeout(1000 * PATIENCE)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    context.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))

    def open_page(url, scene=False, script=""):
        page = context.new_page()
        page.add_init_script(script + ("" if scene else ";" + NO_WEBGL))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not faults


NO_WEBGL = """
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind) { return kind === "2d" ? getContext.call(this, kind) : null; };
"""
