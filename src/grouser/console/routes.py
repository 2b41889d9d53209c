"""The console's HTTP routes."""

import contextlib
import importlib.util
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute

from grouser.console.controller import ConsoleController
from grouser.console.screen import Screen
from grouser.console.topic_cache import jsonable
from grouser.console.viewers import Viewers
from grouser.records.comparison import compare_runs
from grouser.records.export import COLUMNS, table_csv
from grouser.records.folder import RunFolder
from grouser.records.history import History
from grouser.records.report import HISTORY_LINKS
from grouser.support.errors import GrouserError, InputError, unknown_name

STATIC = Path(__file__).parent / "static"
#: three.js and uPlot, where NiceGUI's wheel has them. NiceGUI itself is never imported.
LIBRARIES = {
    "three.js": "elements/scene/dist/index.js",
    "uplot.js": "elements/uplot/dist/index.js",
    "uplot.css": "elements/uplot/dist/uPlot.min.css",
}
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}  # Windows' own table may be wrong
_LISTED_RUNS, _LISTED_EVENTS = 500, 2000
_FARTHEST = 1e8  # m
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'"
)


def make_app(controller: ConsoleController) -> Starlette:
    def screen(request: Request) -> Screen:
        return controller.screen(request.scope["seat"], request.query_params.get("rover"))

    def rover(request: Request) -> Response:
        entities = screen(request).entities
        name = _one_of(request, "name", entities.rovers) if "name" in request.query_params else None
        return _json(entities.rover_meshes(name or next(iter(entities.rovers))))

    def shapes(request: Request) -> Response:
        return _json(screen(request).entities.object_shapes(round(_number(request, "first", 1e9))))

    def surroundings(request: Request) -> Response:
        x, y = (_number(request, key, _FARTHEST) for key in "xy")
        return _json(screen(request).landscape.surroundings(x, y))

    def tile(request: Request) -> Response:
        landscape = screen(request).landscape
        layers = {"relief": (landscape.relief, "image/jpeg"), "hazards": (landscape.hazards, "image/png")}
        draw, kind = layers[_one_of(request, "layer", layers)]
        level = round(_number(request, "level", 12))
        column, row = (round(_number(request, key, _FARTHEST / 2**level)) for key in ("column", "row"))
        return Response(draw(level, column, row), media_type=kind)

    def from_history(read: Callable[[History, Request], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            with controller.history(request.scope["seat"]) as history:
                return read(history, request)

        return endpoint

    def run(history: History, request: Request) -> Response:
        return _json(_run(history, request) | {"opens_debrief": controller.opens_debriefs})

    def report(history: History, request: Request) -> Response:
        return _report(history, request, controller.opens_debriefs)

    files = {f"/{file.relative_to(STATIC).as_posix()}": file for file in STATIC.rglob("*") if file.suffix in _TYPES}
    files |= {"/": STATIC / "index.html", "/history": STATIC / "history.html"}
    files |= {f"/libraries/{name}": _library(place) for name, place in LIBRARIES.items()}
    routes = [
        WebSocketRoute("/socket", Viewers(controller).serve),
        *(Route(address, _file_endpoint(file)) for address, file in files.items()),
        Route("/rover", rover),
        Route("/shapes", shapes),
        Route("/surroundings", surroundings),
        Route("/tile", tile),
        Route("/runs", from_history(lambda history, _: _json(history.runs(_LISTED_RUNS)))),
        Route("/run", from_history(run)),
        Route("/report", from_history(report)),
        Route("/comparison", from_history(_comparison)),
        Route("/decision.jpg", from_history(_picture)),
        Route("/export.csv", from_history(_export)),
    ]
    return Starlette(
        routes=routes, exception_handlers={GrouserError: lambda _, error: PlainTextResponse(str(error), 400)}
    )


def _library(place: str) -> Path:
    package = importlib.util.find_spec("nicegui")
    file = Path(package.origin).parent / place if package and package.origin else None
    if not file or not file.is_file():
        raise GrouserError(f"the console needs {place} of the package nicegui 4.2; install Grouser again")
    return file


def _file_endpoint(file: Path) -> Callable[[Request], Response]:
    return lambda _: FileResponse(file, media_type=_TYPES[file.suffix])


def _run(history: History, request: Request) -> dict[str, Any]:
    run = history.run(request.query_params.get("id", "last"))
    events = history.events(run["id"])
    shown = {"events": events[-_LISTED_EVENTS:], "event_count": len(events)}
    has_report = RunFolder(Path(run["run_dir"])).report.is_file()
    return run | shown | {"decisions": history.decisions(run["id"]), "has_report": has_report}


def _report(history: History, request: Request, opens_debriefs: bool) -> Response:
    """A run's folder may have come from anywhere, so its report is served with every script forbidden."""
    run = history.run(request.query_params.get("id", "last"))
    file, links = RunFolder(Path(run["run_dir"])).report, f'<a href="/history#{run["id"]}">Open it in the History</a>'
    if not file.is_file():
        raise InputError(f"{file}: is not there; a run that is going on, or was killed, has no report")
    links += f' or <a href="/?debrief={run["id"]}">open its debrief</a>.' if opens_debriefs else "."
    page = file.read_text(encoding="utf-8", errors="replace")
    page = page.replace(HISTORY_LINKS, links) if HISTORY_LINKS in page else page.replace("</h1>", f"</h1>{links}", 1)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


def _comparison(history: History, request: Request) -> Response:
    return _json(compare_runs(history, request.query_params.getlist("id")))


def _picture(history: History, request: Request) -> Response:
    picture = history.picture(round(_number(request, "id", 2**53)))
    return Response(picture, 200 if picture else 404, media_type="image/jpeg")


def _export(history: History, request: Request) -> Response:
    table = _one_of(request, "table", COLUMNS)
    runs = [history.run(name) for name in request.query_params.getlist("id")] or history.runs()
    saving = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
    return Response("\ufeff" + table_csv(history, table, runs), media_type="text/csv", headers=saving)


def _json(value: Any) -> Response:
    return Response(json.dumps(jsonable(value)), media_type="application/json")


def _one_of(request: Request, key: str, known: Mapping[str, Any]) -> str:
    if (name := request.query_params.get(key, "")) not in known:
        raise InputError(unknown_name(key, name, known))
    return name


def _number(request: Request, key: str, largest: float) -> float:
    with contextlib.suppress(KeyError, ValueError):
        if abs(number := float(request.query_params[key])) <= largest:
            return number
    raise InputError(f"{key} must be a number within ±{largest:g}")
