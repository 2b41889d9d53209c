"""The arm's page, and picking an object up by a click, in a real Chromium."""

import base64

import cv2
import numpy as np
import pytest

from grouser import History
from grouser.interface.guidance import Request, Snapshot

MARKUP = "<img src=x onerror=\"throw 'ran'\">"
SCENE = {
    "rover.model": "lru-arm",
    "rover.position": [0, 0],
    "objects.box": {"shape": "box", "size": 0.1, "mass": 1, "position": [1.5, -1]},
    "objects.post": {"shape": "box", "size": 0.3, "position": [0, 2.5]},
}


def logged(guidance):
    return [event["text"] for event in list(guidance.events)]


def test_buttons_and_keys_jog_and_grip_and_a_refusal_is_shown(console, until, operate):
    guidance, url = console(SCENE)
    start = np.array(guidance.view.telemetry.arm.position)
    page = operate(url)
    page.get_by_role("tab", name="Arm").click()
    for control in (page.get_by_role("button", name="Stop"), page.get_by_role("tab", name="Log")):
        box = control.bounding_box()
        assert box["x"] + box["width"] <= 1024

    page.get_by_role("button", name="5 cm").click()
    page.get_by_role("button", name="Back", exact=True).click()
    page.keyboard.press("[")
    page.keyboard.press("y")
    page.keyboard.press("Shift+F")
    page.keyboard.press("x")
    page.locator("#arm-state").get_by_text("0 mm", exact=True).wait_for()
    assert logged(guidance) == ["Jog 5 cm back", "Jog 1 cm up", "Jog 5° about z", "Grip"]
    assert guidance.view.telemetry.arm.position - start == pytest.approx((-0.05, 0, 0.01), abs=0.002)

    page.keyboard.down("g")
    until(lambda: logged(guidance).count("Jog 1 cm back") >= 3)
    page.keyboard.press("Space")  # with the key still held
    until(lambda: not guidance.view.telemetry.arm.moving and "Jog" not in logged(guidance)[-1])
    stopped = guidance.time
    until(lambda: guidance.time > stopped + 0.6)
    assert "Jog" not in logged(guidance)[-1]

    page.get_by_role("button", name="20 cm").click()
    page.get_by_role("button", name="Ahead").click()
    page.locator("#arm-refusal").get_by_text("Jog 20 cm ahead was refused").wait_for()
    page.get_by_role("button", name="Wrist camera").click()
    page.get_by_role("tab", name="Drive").click()
    page.locator("#banners").get_by_text("Jog 20 cm ahead was refused").wait_for()
    until(lambda: "wrist" in guidance.view.pictures)


def test_a_gamepad_jogs_and_grips(console, operate, until):
    guidance, url = console(SCENE)
    pad = "window.pad = { id: 'Pad', connected: true, axes: [], buttons: Array.from({ length: 17 }, () => ({})) };"
    page = operate(url, script=pad + "navigator.getGamepads = () => [pad]")
    for button, text in ((7, "Jog 1 cm up"), (2, "Grip")):
        page.evaluate(f"pad.buttons[{button}].pressed = true")
        until(lambda text=text: text in logged(guidance))
        page.evaluate(f"pad.buttons[{button}].pressed = false")


def red_middle(page, view):
    """The pixel at the middle of what is red in a view, if anything is."""
    picture = cv2.imdecode(np.frombuffer(page.locator(f"#{view} canvas").screenshot(), np.uint8), cv2.IMREAD_COLOR)
    blue, green, red = np.moveaxis(picture.astype(int), 2, 0)
    rows, columns = np.nonzero((red > 60) & (red > 3 * np.maximum(blue, green)))
    return len(rows) and {"x": float(np.median(columns)), "y": float(np.median(rows))}


def map_pixel(page, place):
    """Where the map has a place, from the places that its caption gives for two pixels."""
    canvas, places = page.locator("#map canvas"), []
    for pixel in (50, 200):
        canvas.hover(position={"x": pixel, "y": pixel})
        text = page.locator("#map .caption").inner_text()
        places.append(np.array(text.replace("−", "-").removesuffix(" m").split(","), float))
    return dict(zip("xy", (50 + 150 * (place - places[0]) / (places[1] - places[0])).tolist(), strict=True))


def test_a_click_on_a_loose_object_offers_to_pick_it_up(console, until, operate):
    guidance, url = console(SCENE | {"objects.box.color": [0.9, 0, 0]})
    page = operate(url, scene=True)
    page.keyboard.press("p")
    page.locator("#scene canvas").click(position=until(lambda: red_middle(page, "scene")))
    assert "box" in page.locator("#scene").get_by_role("group", name="Chosen object").inner_text()

    page.locator("#map canvas").click(position=map_pixel(page, (0, 2.5)))
    page.get_by_role("button", name="Set goal").wait_for()
    assert not page.get_by_role("group", name="Chosen object").count()
    page.keyboard.press("Escape")
    page.locator("#map canvas").click(position=map_pixel(page, (1.5, -1)))
    page.locator("#map").get_by_role("button", name="Pick up").click()
    until(lambda: logged(guidance) == ["Pick up box, in autonomous mode"])


def test_a_question_about_a_grasp_has_its_picture_and_its_buttons(console, operate):
    def prepare(guidance):
        jpeg = base64.b64encode(cv2.imencode(".jpg", np.full((48, 64), 128, np.uint8))[1]).decode()
        snapshot = Snapshot(time=0, camera="wrist", subject="grasp", findings=1, jpeg=jpeg)
        choices = {"options": ("grasp", "look_again", "skip"), "default": "skip", "snapshot": snapshot}
        request = Request(id=1, kind="grasp", time=0, text=MARKUP, subject=MARKUP, position=(1.5, -1), **choices)
        guidance.session.simulation.rover.operator.publish(request)

    page = operate(console(SCENE, prepare)[1])
    card = page.locator("#request")
    card.get_by_alt_text("The wrist camera").wait_for()
    assert card.locator("h2").inner_text().strip() == f"Doubtful grasp: {MARKUP}"
    assert card.locator(".choices button").all_inner_texts() == ["Grasp", "Look again", "Skip"]
    card.get_by_role("button", name="Look again").click()
    card.wait_for(state="hidden")
    with History() as history:
        assert [(one["kind"], one["choice"]) for one in history.decisions(1)] == [("grasp", "look_again")]
