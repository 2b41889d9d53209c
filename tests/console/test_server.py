import http.client
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from grouser import History, InputError
from grouser.console.server import listen


def get(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def test_only_this_runs_token_from_this_site_gets_in(console, client):
    _, url = console()
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    cookie = get(url, f"/?{address.query}").getheader("Set-Cookie").partition(";")[0]
    for path in ("/", "/main.js", "/libraries/three.js", "/history", "/runs", "/export.csv", "/rover", "/nothing"):
        assert [get(url, path + query).status for query in ("", "?token=", "?token=wrong%ff")] == [403] * 3
    assert get(url, "/runs", Cookie=cookie, Origin=f"http://{address.netloc}").status == 200
    for foreign in ({"Host": "example.invalid"}, {"Origin": "http://example.invalid"}, {"Origin": "null"}):
        assert get(url, f"/runs?{address.query}", **foreign).status == 403
    assert get(url, "/runs", Cookie=cookie, Sec_Fetch_Site="same-site").status == 403

    for refused, options in ((url.partition("=")[0], {}), (url, {"origin": "http://127.0.0.1:1"})):
        with pytest.raises(InvalidStatus, match="403"):
            client(refused, **options)
    line = http.client.HTTPConnection(address.netloc)
    line.connect()
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://example.invalid/socket?{address.query}", sock=line.sock)  # only the Host header is foreign
    assert client(url).latest["seat"]["in_control"]


def test_a_port_in_use_is_refused():
    with listen(0) as taken, pytest.raises(InputError, match="is in use"):
        listen(taken.getsockname()[1])


def test_one_viewer_has_control_and_losing_it_stops_the_drive(console, client, until, monkeypatch):
    monkeypatch.setattr("grouser.console.rover_commands.DEAD_MAN", 1e9)
    guidance, url = console()
    first, second = client(url), client(url)
    assert "operator 1 has control" in second.ask("drive", speed=0.1)
    assert first.ask("drive", speed=0.2) is None
    assert guidance.view.telemetry.drive.speed == 0.2
    second.socket.send('{"do": "take_control"}')
    until(lambda: guidance.view.telemetry.drive.speed == 0)
    assert "operator 2 has control" in first.ask("drive", speed=0.1)

    assert second.ask("drive", speed=0.1) is None
    second.socket.close()
    until(lambda: guidance.view.telemetry.drive.speed == 0)


def test_a_drive_that_a_silent_page_does_not_repeat_stops(console, client, until):
    guidance, url = console()
    assert client(url).ask("drive", speed=0.2) is None
    until(lambda: [event["text"] for event in guidance.events] == ["Drive 0.20 m/s", "Stop"])


def test_malformed_messages_and_addresses_are_answered_and_harm_nothing(console, client):
    guidance, url = console()
    viewer = client(url)
    for text in ("", "[1]", "{}", '{"do": 1}', '{"do": "look", "with": {"cameras": 5}}', "[" * 10_000, b"\xff"):
        viewer.socket.send(text)
    assert "finite number" in viewer.ask("drive", speed=float("nan"))
    assert "it takes" in viewer.ask("drive", self=1)
    assert "unknown command" in viewer.ask("close")
    assert "must be" in viewer.ask("adjust", changes={"physics.step": [1]})
    assert "valid string" in viewer.ask("note", text="half a pair: \ud83d")
    token = urlsplit(url).query
    for path in (
        "/surroundings?x=nan&y=0",
        "/tile?layer=relief&level=99",
        "/run?id=x",
        "/export.csv?table=sqlite_master",
    ):
        assert get(url, f"{path}&{token}").status == 400
    assert viewer.ask("step") is None
    assert guidance.view.telemetry.distance < 1e-3


def test_pause_step_and_a_checkpoint(console, client):
    guidance, url = console()
    viewer = client(url)
    viewer.ask("pace", paused=True)
    viewer.ask("checkpoint", name="here")
    then = guidance.time
    viewer.ask("step")
    assert guidance.time == pytest.approx(then + 0.005)
    viewer.ask("go_back", checkpoint=guidance.checkpoints[-1].id)
    assert guidance.time == then


def test_the_command_can_start_paused(client, command):
    _, url = command("console", "moon-traverse", "--paused")
    viewer = client(url)
    assert viewer.latest["now"]["pace"]["paused"]
    assert viewer.ask("pace", paused=False) is None
    assert not viewer.read()["now"]["pace"]["paused"]


def test_the_command_keeps_an_acknowledged_decision_through_a_kill(client, command):
    process, url = command("console", "moon-traverse")
    viewer = client(url + "&name=Ada")
    assert viewer.ask("follow_route", points=[[3, 1], [6, 0]], note="by the rim") is None
    process.kill()
    process.wait()
    with History() as history:
        assert history.run("last")["outcome"] == "interrupted"
        assert [(one["choice"], one["operator"], one["note"]) for one in history.decisions(1)] == [
            ("drawn", "Ada", "by the rim")
        ]
