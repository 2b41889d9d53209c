"""What is kept of a run: its report, its History and its debrief."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from grouser import Guidance, History, InputError, load_scenario
from grouser.console.debrief import DebriefController
from grouser.console.replay import Replay

SCENARIO = '[terrain]\nsource = "flat"\n[report]\npicture = false\n[drive]\nmode = "autonomous"\ngoal = [6, 0]\n'


#: The key that moves the focus toward the control of a name, or null once that has it.
NEXT_KEY = """(name) => {
  const controls = [...document.querySelectorAll("button, a, input, select")].filter((one) => one.checkVisibility());
  const wanted = controls.find((one) => (one.ariaLabel ?? one.textContent).trim() === name);
  if (wanted === document.activeElement) return null;
  const place = wanted && document.activeElement.compareDocumentPosition(wanted);
  return place & Node.DOCUMENT_POSITION_PRECEDING ? "Shift+Tab" : "Tab";
}"""


def press_tab_to(page, name):
    """Tabs to a control, as somebody without a mouse would."""
    for _ in range(120):
        if not (key := page.evaluate(NEXT_KEY, name)):
            return
        page.keyboard.press(key)
    pytest.fail(f"the Tab key does not reach {name!r}")


def press(page, name):
    press_tab_to(page, name)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("browser", ["chromium", pytest.param("firefox", marks=pytest.mark.long)], indirect=True)
def test_a_whole_run_by_the_keyboard_alone_is_told_truly_by_its_debrief_history_and_report(
    command, operate, until, latest, tmp_path
):
    (tmp_path / "yard.toml").write_text(SCENARIO)
    Guidance(load_scenario(tmp_path / "yard.toml")).close()
    process, url, _ = command("console", "yard.toml", addresses=2)
    page = operate(url)
    page.keyboard.down("w")
    until(lambda: latest(page, "now")["rover"]["distance"] > 0.1)
    page.keyboard.up("w")
    page.keyboard.press("ArrowRight")
    until(lambda: latest(page, "settings")["adjustable"]["world.soil.cohesion"] == 213)
    for _ in range(4):
        speed = latest(page, "now")["pace"]["speed"]
        page.keyboard.press("+")
        until(lambda speed=speed: latest(page, "now")["pace"]["speed"] > speed)

    press_tab_to(page, "Routes")
    page.keyboard.press("Enter")
    press_tab_to(page, "East, m")
    page.keyboard.type("40")
    page.keyboard.press("Tab")
    page.keyboard.type("1,5\n")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Approve").wait_for()
    asked = latest(page, "request")["id"]
    press(page, "Pick route B")
    until(lambda: (latest(page, "request") or {"id": 0})["id"] > asked)
    press(page, "ApproveEnter")
    until(lambda: latest(page, "now")["rover"]["distance"] > 1)
    page.keyboard.press("Space")
    page.get_by_role("button", name="Manual", pressed=True).wait_for()
    press(page, "Log")
    press_tab_to(page, "Note")
    page.keyboard.type("soft by the gate\n")
    page.get_by_text("soft by the gate").wait_for()
    press(page, "End run")
    press(page, "End and debrief")

    page.get_by_text("Debrief of run 2").wait_for()
    assert "Fell short" in page.get_by_role("tabpanel", name="Events").inner_text()
    press_tab_to(page, "Time")
    page.keyboard.press("End")
    with History() as history:
        summary = history.run(2)["summary"]
    until(lambda: latest(page, "now")["rover"]["position"] == pytest.approx(summary["final_position"], abs=1e-6))

    page.goto(url.replace("/?", "/history?") + "#1,2")
    compared = page.locator("#detail", has_text="Comparison").inner_text()
    assert "world.soil.cohesion (during the run)" in compared and "[40.0, 1.5] at" in compared
    page.goto(url.replace("/?", "/history?") + "#2")
    page.get_by_text("Run 2: yard").wait_for()
    assert page.locator("#detail .chip", has_text="Fell short").get_attribute("data-tone") == "warn"
    press(page, "Report")
    report = page.locator("body", has_text="Changes, orders and notes").inner_text()
    told = (
        "completed, but fell short",
        "m from the goal",
        "170 to 213",
        "Goal (40.0, 1.5)",
        "soft by the gate",
        "Which route",
    )
    assert [text for text in told if text not in report] == []
    press(page, "Open it in the History")
    page.get_by_text("Run 2: yard").wait_for()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


@pytest.fixture
def finished(monkeypatch):
    """A run with a decision, a fault, a moved Sun and a second try, and the true places at some of its times."""
    rocks = [{"kind": "rock", "position": [3.5, y], "diameter": 0.5, "height": 0.18} for y in (-0.5, 0, 0.5)]
    keys = {
        "terrain.source": "flat",
        "terrain.place": rocks,
        "drive": {"mode": "autonomous", "goal": [8, 0]},
        "report.picture": False,
    }
    places = {}
    with Guidance(load_scenario(None, keys), mode="autonomous", operator="Ada") as guidance:
        guidance.wait_for_request(60)
        guidance.answer("go_round", note="too tall")
        fork = guidance.checkpoint()
        guidance.drive(-0.2)
        guidance.wait(2)
        guidance.go_back(fork)
        guidance.drive(-0.1, 0.1)
        for step in range(6):
            guidance.wait(2)
            places[guidance.time] = guidance.view.telemetry.position
            if step == 2:
                guidance.inject_fault("left", "dropout", duration=3)
                guidance.set_sun(20, 5)
                guidance.adjust({"physics.step": 0.004})
    return guidance.summary, places


def test_a_debrief_goes_to_any_time_and_shows_what_was_so_then(finished, serve, visit, until, latest):
    summary, places = finished
    replay, times = Replay(Path(summary["run_dir"])), list(places)
    for time in (times[4], times[0], times[5], times[2]):
        assert replay.seek(time, float("inf")) and tuple(replay.simulation.truth.position) == places[time]

    controller = DebriefController("last")
    page = visit(serve(controller), scene=True)
    events = page.get_by_role("tabpanel", name="Events")
    assert "too tall" in events.inner_text() and "-0.20" not in events.inner_text()
    assert events.get_by_alt_text("What the rover saw").evaluate("async (one) => (await one.decode(), one.width)") > 100
    page.get_by_label("Go to left: dropout").click()
    until(lambda: latest(page, "now")["time"] == pytest.approx(times[2]))
    lanes, pictures = page.locator(".lanes canvas"), []
    for time in (times[3], times[1]):
        lanes.click(position={"x": lanes.bounding_box()["width"] * time / summary["sim_time"], "y": 40})
        until(lambda time=time: latest(page, "now")["picture_times"].get("left") == pytest.approx(time, abs=0.2))
        pictures.append((len(controller.screen().topics.messages()["picture/left"]), latest(page, "light")["sun"][2]))
    (dead, low), (alive, high) = pictures
    assert dead < alive / 3 and (low, high) == pytest.approx((0.087, 0.342), abs=0.001)
    assert not latest(page, "now")["fault"] and latest(page, "now")["belief"]
    page.keyboard.press("p")
    until(lambda: latest(page, "now")["time"] > times[1] + 0.5)

    scenario = Path(summary["run_dir"], "scenario.toml")
    scenario.write_text(scenario.read_text().replace("slope_deg = 0.0", "slope_deg = 15.0"))
    changed = visit(serve(DebriefController("last")))
    changed.get_by_label("Time", exact=True).fill("950")
    changed.get_by_text("from the recorded track").wait_for()


def test_a_debrief_opens_a_run_of_the_first_release_and_refuses_one_that_is_going_on_or_gone(runs_folder):
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/run", runs_folder / "old")
    controller = DebriefController("old")
    assert json.loads(controller.screen().topics.messages()["timeline"].partition("\n")[2])["end"] > 0
    (runs_folder / "old/commands.jsonl").unlink()
    with pytest.raises(InputError, match=r"commands\.jsonl: is gone"):
        DebriefController("old")
    scenario = load_scenario(None, {"terrain.source": "flat", "report.picture": False})
    with Guidance(scenario), pytest.raises(InputError, match="is still going on"):
        DebriefController("last")


def test_a_debrief_does_without_the_slip_columns_and_refuses_telemetry_without_the_power(runs_folder):
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/run", runs_folder / "old")
    telemetry = runs_folder / "old/telemetry.csv"
    telemetry.write_text(telemetry.read_text().replace("_slip", "_other"))
    timeline = json.loads(DebriefController("old").screen().topics.messages()["timeline"].partition("\n")[2])
    assert "speed" in timeline["lines"] and "slip" not in timeline["lines"]
    telemetry.write_text(telemetry.read_text().replace("power", "watts"))
    with pytest.raises(InputError, match="nothing to debrief"):
        DebriefController("old")


@pytest.mark.skipif(sys.platform != "linux", reason="it closes a pseudo-terminal")
@pytest.mark.parametrize("command", ["console", "run", "serve", "sweep"])
def test_a_run_is_kept_when_its_terminal_is_closed(command, tmp_path, until, monkeypatch):
    (tmp_path / "long.toml").write_text('duration = 1e6\n[terrain]\nsource = "flat"\n[drive]\nturn_rate_deg = 3\n')
    (tmp_path / "study.toml").write_text('scenario = "long.toml"\nsamples = 5000\n[set]\nduration = 2\n')
    arguments, begun, kept = {
        "console": (["long.toml", "--no-browser", "--port", "0"], "telemetry.csv", ["summary.json", "report.html"]),
        "run": (["long.toml"], "telemetry.csv", ["summary.json", "report.html"]),
        "serve": (["long.toml", "--name", f"hangup-{os.getpid()}"], "telemetry.csv", ["summary.json", "report.html"]),
        "sweep": (["study.toml", "--workers", "1"], "results.sqlite-wal", ["results.csv", "report.html"]),
    }[command]
    terminal, device = pty.openpty()
    line = ["setsid", "--ctty", sys.executable, "-m", "grouser", command, *arguments, "--out", "kept"]
    with subprocess.Popen(line, stdin=device, stdout=device, stderr=device, cwd=tmp_path) as process:
        try:
            os.close(device)
            until(lambda: (file := tmp_path / "kept" / begun).exists() and len(file.read_bytes().splitlines()) > 5)
            os.close(terminal)
            os.killpg(process.pid, signal.SIGHUP)  # as the shell does too
            process.wait(120)
        finally:
            process.kill()
    assert [name for name in kept if not (tmp_path / "kept" / name).exists()] == []
