"""The page in a real Chromium, used as a person would."""

import cv2
import numpy as np
import pytest

from grouser import History

#: A rock that a wheel can just climb, in the way of the left ones.
ROCK = {
    "terrain.place": [{"kind": "rock", "position": [3.5, y], "diameter": 0.5, "height": 0.18} for y in (-0.5, 0, 0.5)]
}
TO_A_GOAL = {"drive.mode": "autonomous", "drive.goal": [8, 0]}
MARKUP = "<img src=x onerror=\"throw 'ran'\"> =1+1"
GAMEPAD = """
window.pad = { id: "Test pad", connected: true, mapping: "standard", axes: [0, 0, 0, 0] };
pad.buttons = Array.from({ length: 17 }, () => ({ pressed: false }));
navigator.getGamepads = () => [null, window.pad];
"""


def click_map(page, x, y):
    page.locator("#map canvas").click(position={"x": x, "y": y})


def test_keys_drive_and_releasing_them_or_losing_focus_or_the_page_stops(console, until, operate):
    guidance, url = console()
    page = operate(url)
    assert not page.get_by_role("tab", name="Arm").count()  # this rover has none
    for let_go in (
        lambda: page.keyboard.up("w"),
        lambda: page.evaluate("dispatchEvent(new Event('blur'))"),
        page.close,
    ):
        start = guidance.view.telemetry.distance
        page.keyboard.up("w")
        page.keyboard.down("w")
        until(lambda start=start: guidance.view.telemetry.distance > start + 0.05)
        let_go()
        until(lambda: not any(guidance.view.telemetry.drive))


def test_a_gamepad_drives_steers_points_the_mast_and_stops(console, until, operate):
    guidance, url = console()
    page = operate(url, script=GAMEPAD)
    page.get_by_text("Gamepad: Test pad").wait_for()
    page.evaluate("pad.axes = [-1, -1, 1, 0]; pad.buttons[4].pressed = true")
    steering = guidance.description.wheels[0].steering
    until(lambda: (now := guidance.view.telemetry).joints["pan"] < -0.1 and now.joints[steering] > 0.1)
    until(lambda: min(guidance.view.telemetry.drive[:2]) > 0)
    page.evaluate("pad.buttons[1].pressed = true")  # B, with the stick still held
    until(lambda: not any(guidance.view.telemetry.drive))


def test_a_goal_is_clicked_a_route_picked_and_edited_and_a_segment_approved(console, until, operate, latest):
    guidance, url = console()
    page = operate(url)
    page.set_viewport_size({"width": 1100, "height": 700})
    page.get_by_label("Speed of the simulation").select_option("100")
    click_map(page, 270, 100)
    page.get_by_role("button", name="Set goal").click()
    page.get_by_role("button", name="Approve").wait_for()
    page.get_by_label("Pause (P)").click()
    assert guidance.mode == "supervised" and min(guidance.goal) > 0
    offered = guidance.view.routes[1]
    page.get_by_label("Pick route B").click()
    page.get_by_label("Edit route B").click()
    page.get_by_role("button", name="As route").click()
    until(lambda: guidance.events[-1]["text"].startswith("Drew"))
    asked = guidance.view.request
    page.get_by_label("Resume (P)").click()
    until(lambda: (request := latest(page, "request")) and request["id"] > asked.id)
    page.keyboard.press("Enter")
    with History() as history:
        picked, drawn, approved = until(lambda: len(history.decisions(1)) == 3 and history.decisions(1))
    assert (picked["choice"], drawn["choice"], approved["choice"]) == (offered.name, "drawn", "approve")
    assert drawn["measurements"]["length"] == pytest.approx(offered.length, rel=0.05)  # it has fewer corners


def test_a_request_is_answered_and_the_decision_found_in_the_history_as_text(console, until, operate):
    guidance, url = console(
        ROCK | TO_A_GOAL | {"name": MARKUP}, lambda one: one.wait_for_request(60), mode="autonomous"
    )
    page = operate(url)
    card = page.locator("#request")
    assert "Doubtful rock" in card.inner_text() and "Height" in card.inner_text()
    assert card.locator("img").evaluate("async (picture) => (await picture.decode(), picture.naturalWidth)") > 100
    page.get_by_label("Note on the decision").fill(MARKUP)
    card.get_by_role("button", name="Cross").click()
    until(lambda: guidance.view.resolution)
    assert MARKUP in page.locator(".brand").inner_text()

    with page.context.expect_page() as opening:
        page.get_by_role("link", name="History").click()
    decision = opening.value.locator(".decision").first
    assert all(text in decision.inner_text() for text in ("Cross", "by operator 1", "A rock", MARKUP))
    assert opening.value.locator("img[src=x]").count() == 0


def test_a_stalled_solver_is_restarted_from_the_operators_angles(console, until, operate):
    def stall(guidance):
        guidance.adjust({"pilot.solver_iterations": 1})
        assert guidance.wait_for_request(60).kind == "solver"

    _, url = console(TO_A_GOAL | {"terrain.slope_deg": 8}, stall, mode="autonomous")
    page = operate(url)
    assert "Residual" in page.locator("#request").inner_text()
    page.locator("#request").get_by_label("Pitch").fill("-8")
    page.get_by_role("tab", name="Tune").click()
    page.get_by_label("Raise Settling solver", exact=True).click()
    assert page.locator("#pages").bounding_box()["height"] > 300
    page.get_by_label("Fold or unfold the question").click()
    assert page.locator("#request").get_by_label("Pitch").is_visible()
    page.get_by_role("button", name="Restart").click()
    with History() as history:
        decision = until(lambda: [one for one in history.decisions(1) if one["outcome"]])[0]
    assert decision["detail"]["angles"]["pitch"] == pytest.approx(np.radians(-8))
    assert decision["outcome"] == "converged"


def test_arrow_keys_change_a_soil_figure_and_a_delay_shows_the_ghost(console, until, operate, latest):
    guidance, url = console()
    page = operate(url)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    until(lambda: guidance.adjustable["world.soil.friction_angle_deg"] == 34)
    page.get_by_role("button", name="Mars").click()
    page.get_by_text("Delay 4.4 min").wait_for()
    page.keyboard.down("w")
    until(lambda: latest(page, "now")["ghost"]["position"][0] > 0.1)
    assert latest(page, "now")["rover"]["distance"] < 1e-3


def test_the_page_says_why_there_is_no_signal_and_counts_the_commands_that_wait(console, operate):
    _, url = console({"radio.passes": [[9000, 60]]})
    page = operate(url)
    page.get_by_text("No signal: the next pass is at 9,000 s.").wait_for()
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("No signal · 1 waiting").wait_for()


def test_a_schedule_is_proposed_reordered_and_scored_again(console, operate):
    tasks = [{"name": name, "position": [x, 0]} for name, x in (("far", 9), ("near", 3))]
    guidance, url = console({"tasks": tasks})
    page = operate(url)
    page.get_by_role("tab", name="Schedule").click()
    page.get_by_text("This is the best order").wait_for()
    assert page.locator(".task b").all_inner_texts() == ["near", "far"]
    page.get_by_label("Move up far").click()
    page.get_by_text("more than the best").wait_for()
    page.get_by_role("button", name="Carry out").click()
    page.get_by_text("under way").wait_for()
    assert guidance.view.telemetry.agenda == ("far", "near")


def picture_of(page, selector):
    return cv2.imdecode(np.frombuffer(page.locator(selector).screenshot(), np.uint8), cv2.IMREAD_COLOR).astype(int)


def test_a_wall_panel_follows_the_orbit_and_shows_the_rover_in_stereo(console, visit, until, operate, latest):
    _, url = console()
    page = operate(url, scene=True)
    page.get_by_label("Pause (P)").click()
    wall = visit(f"{url}&panel=scene&stereo=anaglyph", scene=True)
    wall.set_viewport_size({"width": 320, "height": 240})
    before = until(lambda: latest(wall, "orbit"))
    assert not latest(wall, "seat")["in_control"]

    def colour_fringes():
        blue, green, red = picture_of(wall, "#scene canvas").T
        return np.mean(red > green + 60) > 1e-3 and np.mean((green > red + 60) & (blue > red + 60)) > 1e-3

    until(colour_fringes)
    page.mouse.move(200, 200)
    page.mouse.wheel(0, 300)
    until(lambda: np.linalg.norm(latest(wall, "orbit")["eye"]) > np.linalg.norm(before["eye"]))


def test_a_tumbleweed_is_steered_and_braked(console, until, operate):
    guidance, url = console({"rover.model": "tumbleweed", "wind.speed": 0})
    page = operate(url)
    page.keyboard.down("w")
    until(lambda: guidance.view.telemetry.speed > 0.1)
    page.keyboard.press("Space")
    page.keyboard.press("ArrowRight")
    until(lambda: guidance.adjustable["wind.speed"] == 1)
    assert guidance.view.telemetry.drive.speed == -1
