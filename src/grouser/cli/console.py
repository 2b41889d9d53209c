"""`grouser console` and `grouser runs debrief`."""

import contextlib
import sys
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlencode

import typer

from grouser.cli.common import JsonOption, SetOption, on_stop, parse_overrides, print_json, print_note
from grouser.cli.run import OutOption, print_summary
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.console.controller import ConsoleController, Seat
    from grouser.console.server import WebServer
    from grouser.operations.guidance import Guidance

_GUIDED_MODES = ("autonomous", "external")
PortOption = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=65535,
        metavar="P",
        help="The port to listen on; 0 takes any free one.  [default: 8742, or any if that is taken]",
    ),
]
BrowserOption = Annotated[bool, typer.Option(help="Open the page in the default browser, or only print its address.")]


def console(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario's TOML file, or the name of a bundled one.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="N", help="Watch this served simulator instead of running a scenario.")
    ] = None,
    port: PortOption = None,
    instructor_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="P", help="The instructor's port.  [default: 8743, or any if that is taken]"
        ),
    ] = None,
    browser: BrowserOption = True,
    paused: Annotated[bool, typer.Option("--paused", help="Hold the clock until somebody presses P.")] = False,
    guide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROVER",
            help="A rover to guide. May be repeated.  [default: the first, and any autonomous or external one]",
        ),
    ] = None,
    map_resolution: Annotated[
        float | None,
        typer.Option(
            metavar="M",
            help="The cell size of the operator's orbital map, in m.  "
            "[default: that of drive.orbital_map, else 1, or 1/50 of a smaller terrain]",
        ),
    ] = None,
    out: OutOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Guide rovers from the browser: see, drive, choose routes and answer their requests.

    `--json` prints the run's summary, or with `--name` only that `name`.
    """
    if (scenario is None) == (name is None):
        raise InputError("give a scenario, as in grouser console moon-traverse, or else --name N to watch a served one")
    if name is not None and (out or overrides):
        raise InputError("--name only watches; give --set and --out to grouser serve")
    if name is not None and (guide or paused or map_resolution is not None or instructor_port is not None):
        options = "--paused, --guide, --map-resolution and --instructor-port"
        raise InputError(f"--name only watches; {options} are for a scenario")
    if scenario is None:
        _watch(str(name), port, browser, as_json)
        return
    instructor_port = 0 if instructor_port is None and port == 0 else instructor_port
    with _server({"operator": port, "instructor": instructor_port}) as server:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            guidance = _start(scenario, parse_overrides(overrides), guide, map_resolution, out)
            debriefed = _guide(guidance, server, browser, paused)
        print_summary(guidance.summary, as_json)
        _debrief_in_turn(debriefed, server)


def debrief(
    run: Annotated[str, typer.Argument(help="A run's id, its folder, or `last`.")] = "last",
    port: PortOption = None,
    browser: BrowserOption = True,
) -> None:
    """Review a finished run in the browser: in 3D, with its pictures, plots, faults and decisions."""
    from grouser.console.debrief import DebriefController

    with _server({"operator": port}) as server, contextlib.suppress(KeyboardInterrupt):
        controller = DebriefController(run)
        _announce(controller, server, browser)
        controller.run()
        _debrief_in_turn(controller.next_debrief, server)


@contextlib.contextmanager
def _server(ports: "dict[Seat, int | None]") -> "Iterator[WebServer]":
    from grouser.console.server import WebServer, listen

    on_stop()
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(WebServer({seat: stack.enter_context(listen(ports[seat], seat)) for seat in ports}))


def _start(
    scenario: str, overrides: dict[str, Any], rovers: list[str] | None, map_resolution: float | None, out: Path | None
) -> "Guidance":
    """Unless `rovers` names others, the first rover is guided, and every other that has a pilot or no driver."""
    from grouser.operations.guidance import Guidance
    from grouser.simulation.scenario import load_scenario

    loaded = load_scenario(scenario, overrides)
    fleet = loaded.fleet
    for member in fleet.values():
        if member.drive.controller:
            hint = "To watch it drive, use grouser serve and grouser console --name"
            print_note(f"{member.drive_key}.controller is not run here. {hint}")
    print("Setting up the rover.", file=sys.stderr)
    rovers = rovers or [name for at, name in enumerate(fleet) if not at or fleet[name].drive.mode in _GUIDED_MODES]
    is_piloted = rovers[0] in fleet and fleet[rovers[0]].drive.mode == "autonomous"
    mode: Any = "supervised" if is_piloted else "manual"
    return Guidance(loaded, mode=mode, out=out, rovers=rovers, map_resolution=map_resolution)


def _guide(guidance: "Guidance", server: "WebServer", browser: bool, paused: bool) -> int | None:
    """Returns the run, if its debrief is to follow."""
    from grouser.console.guided import GuidedController

    with contextlib.suppress(KeyboardInterrupt), guidance:
        controller = GuidedController(guidance)
        controller.pace(paused=paused)
        controller.publish(full=False, to_all=True)
        try:
            _announce(controller, server, browser)
            controller.run()
        finally:
            controller.end("The console was closed from its terminal.")
        return controller.next_debrief
    return None


def _debrief_in_turn(run: int | None, server: "WebServer") -> None:
    from grouser.console.debrief import DebriefController

    with contextlib.suppress(KeyboardInterrupt):
        while run is not None:
            server.show(controller := DebriefController(run))
            print(f"The debrief of run {run} is at the same address. Ctrl-C ends it.", file=sys.stderr)
            controller.run()
            run = controller.next_debrief


def _watch(name: str, port: int | None, browser: bool, as_json: bool) -> None:
    from grouser.console.watched import WatchedController
    from grouser.links.watcher import watch

    printing = contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout)
    with (
        _server({"operator": port}) as server,
        printing,
        contextlib.suppress(KeyboardInterrupt),
        watch(name) as watcher,
    ):
        _announce(controller := WatchedController(name, watcher), server, browser)
        controller.run()
    if as_json:
        print_json({"name": name})


def _announce(controller: "ConsoleController", server: "WebServer", browser: bool) -> None:
    server.show(controller)
    url, rovers = server.urls["operator"], controller.screens["operator"]
    lines = [f"Console: {url}"]
    lines += [f"  for {name}: {url}&{urlencode({'rover': name})}" for name in rovers if len(rovers) > 1]
    lines += [f"Instructor: {server.urls['instructor']}"] if "instructor" in server.urls else []
    print("\n".join(lines), flush=True)
    print("Ctrl-C ends it.", file=sys.stderr)
    if browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
