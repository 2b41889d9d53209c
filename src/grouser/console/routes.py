"""The console's HTTP routes."""

import contextlib
import importlib.util
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute

from grouser.console.controller import ConsoleController
from grouser.console.topic_cache import jsonable
from grouser.console.viewers import Viewers
from grouser.records.comparison import compare_runs
from grouser.records.export import COLUMNS, table_csv
from grouser.records.history import History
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


def make_app(controller: ConsoleController) -> Starlette:
    landscape, entities = controller.landscape, controller.entities

    def rover(request: Request) -> Response:
        name = _one_of(request, "name", entities.rovers) if "name" in request.query_params else None
        return _json(entities.rover_meshes(name or next(iter(entities.rovers))))

    def surroundings(request: Request) -> Response:
        return _json(landscape.surroundings(_number(request, "x", _FARTHEST), _number(request, "y", _FARTHEST)))

    def tile(request: Request) -> Response:
        layers = {"relief": (landscape.relief, "image/jpeg"), "hazards": (landscape.hazards, "image/png")}
        draw, kind = layers[_one_of(request, "layer", layers)]
        level = round(_number(request, "level", 12))
        column, row = (round(_number(request, key, _FARTHEST / 2**level)) for key in ("column", "row"))
        return Response(draw(level, column, row), media_type=kind)

    files = {f"/{file.relative_to(STATIC).as_posix()}": file for file in STATIC.rglob("*") if file.suffix in _TYPES}
    files |= {"/": STATIC / "index.html", "/history": STATIC / "history.html"}
    files |= {f"/libraries/{name}": _library(place) for name, place in LIBRARIES.items()}
    routes = [
        WebSocketRoute("/socket", Viewers(controller).serve),
        *(Route(address, _file_endpoint(file)) for address, file in files.items()),
        Route("/rover", rover),
        Route("/shapes", lambda request: _json(entities.object_shapes(round(_number(request, "first", 1e9))))),
        Route("/surroundings", surroundings),
        Route("/tile", tile),
        Route("/runs", _history_endpoint(lambda history, _: _json(history.runs(_LISTED_RUNS)))),
        Route("/run", _history_endpoint(_run)),
        Route("/comparison", _history_endpoint(_comparison)),
        Route("/decision.jpg", _history_endpoint(_picture)),
        Route("/export.csv", _history_endpoint(_export)),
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


def _history_endpoint(read: Callable[[History, Request], Response]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        with History() as history:
            return read(history, request)

    return endpoint


def _run(history: History, request: Request) -> Response:
    run = history.run(request.query_params.get("id", "last"))
    events = history.events(run["id"])
    shown = {"events": events[-_LISTED_EVENTS:], "event_count": len(events)}
    return _json(run | shown | {"decisions": history.decisions(run["id"])})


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
