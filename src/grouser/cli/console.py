"""`grouser console`."""

import contextlib
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import JsonOption, SetOption, on_stop, parse_overrides, print_json, print_note
from grouser.cli.run import OutOption, print_summary
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.console.controller import ConsoleController


def console(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario's TOML file, or the name of a bundled one.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="N", help="Instead, watch what grouser serve runs.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="0 takes any that is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the console in the default browser.")] = True,
    out: OutOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Guide a rover from the browser: see, drive, choose routes and answer its questions."""
    if (scenario is None) == (name is None):
        raise InputError("give a scenario, as in grouser console moon-traverse, or else --name N to watch a served one")
    if name is not None and (out or overrides):
        raise InputError("--name only watches; give --set and --out to grouser serve")
    from grouser.console.server import listen

    on_stop()
    with listen(port) as listener, contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        if scenario is None:
            _watch(str(name), listener, browser)
        summary = None if scenario is None else _guide(scenario, parse_overrides(overrides), out, listener, browser)
    if summary:
        print_summary(summary, as_json)
    elif as_json:
        print_json({"name": name})


def _guide(
    scenario: str, overrides: dict[str, Any], out: Path | None, listener: socket.socket, browser: bool
) -> dict[str, Any]:
    from grouser.console.guided import GuidedController
    from grouser.operations.guidance import Guidance
    from grouser.simulation.scenario import load_scenario

    loaded = load_scenario(scenario, overrides)
    for member in loaded.fleet.values():
        if member.drive.controller:
            hint = "To watch it drive, use grouser serve and grouser console --name"
            print_note(f"{member.drive_key}.controller is not run here. {hint}")
    print("Setting up the rover.", file=sys.stderr)
    guidance = Guidance(loaded, mode="supervised" if loaded.drive.mode == "autonomous" else "manual", out=out)
    with contextlib.suppress(KeyboardInterrupt), guidance:
        _serve(GuidedController(guidance), listener, browser)
    return guidance.summary


def _watch(name: str, listener: socket.socket, browser: bool) -> None:
    from grouser.console.watched import WatchedController
    from grouser.links.watcher import watch

    with contextlib.suppress(KeyboardInterrupt), watch(name) as watcher:
        _serve(WatchedController(name, watcher), listener, browser)


def _serve(controller: "ConsoleController", listener: socket.socket, browser: bool) -> None:
    from grouser.console.server import WebServer

    with WebServer(controller, listener) as server:
        print(f"Console: {server.url}", flush=True)
        print("Ctrl-C ends it.", file=sys.stderr)
        if browser:
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        controller.run()
