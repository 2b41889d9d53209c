"""The headset, with controllers and with tracked hands, on Meta's emulator of WebXR."""

import math
import os
from pathlib import Path

import pytest

EMULATOR = Path(__file__).parents[2] / "node_modules/iwer/build/iwer.min.js"
HEADSET = """;
window.device = new IWER.XRDevice(IWER.metaQuest3);
device.installRuntime({ forceInstall: true });
device.stereoEnabled = true;
window.frames = (count = 3) => new Promise((resolve) => {
  device.activeSession.requestAnimationFrame(() => (count > 1 ? window.frames(count - 1).then(resolve) : resolve()));
});
"""
#: Aims an input from the chest at a plate of the board, at the arm's handle, or at a place in the world.
AIM = """async ([inputs, side, target]) => {
  const [{ latest }, { THREE }] = await Promise.all([import("/feed.js"), import("/libraries/three.js")]);
  const { headset } = latest;
  const named = () => (target === "handle" ? headset.handle : headset.board.getObjectByName(target));
  while (typeof target === "string" && !named()) await frames(1);
  const point = new THREE.Vector3();
  typeof target === "string" ? named().getWorldPosition(point) : point.fromArray(target);
  const from = new THREE.Vector3(side === "right" ? 0.3 : -0.1, 1.4, -0.2);
  const turn = new THREE.Quaternion().setFromUnitVectors(
    new THREE.Vector3(0, 0, -1), headset.worldToLocal(point).sub(from).normalize());
  device[inputs][side].position.set(...from);
  device[inputs][side].quaternion.set(...turn);
  await frames();
}"""


class Wearer:
    def __init__(self, page, inputs):
        self.page, self.inputs = page, inputs
        page.evaluate("(mode) => (device.primaryInputMode = mode)", inputs.removesuffix("s"))

    def aim(self, target, side="right"):
        self.page.evaluate(AIM, [self.inputs, side, target])

    def select(self, value, side="right"):
        update = "updatePinchValue(value)" if self.inputs == "hands" else "updateButtonValue('trigger', value)"
        self.page.evaluate(f"async (value) => (device.{self.inputs}.{side}.{update}, await frames())", value)

    def click(self, target):
        self.aim(target)
        self.select(1)
        self.select(0)


@pytest.fixture
def wear(operate, until, latest):
    if not EMULATOR.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the emulator is not installed; run npm install")

    def put_on(url, inputs):
        page = operate(url, scene=True, script=EMULATOR.read_text() + HEADSET)
        until(
            lambda: page.evaluate(
                "performance.getEntriesByType('resource').some(({ name }) => /surroundings/.test(name))"
            )
        )
        page.get_by_role("button", name="Headset").evaluate("(button) => setTimeout(() => button.click(), 300)")
        page.set_viewport_size({"width": 320, "height": 200})  # which the emulator draws in software
        page.get_by_role("button", name="Headset", pressed=True, include_hidden=True).wait_for(state="attached")
        return Wearer(page, inputs)

    return put_on


def eyes(page):
    """Where each eye is in the world."""
    return page.evaluate("""async () => {
        await frames();
        const { cameras } = (await import("/feed.js")).latest.headset.stage.eyes.renderer.xr.getCamera();
        return cameras.map(({ matrixWorld }) => matrixWorld.elements.slice(12, 15));
    }""")


def stops(guidance):
    return [event["text"] for event in list(guidance.events)].count("Stop")


@pytest.mark.parametrize("inputs", ["controllers", pytest.param("hands", marks=pytest.mark.long)])
def test_somebody_beside_the_rover_sets_a_goal_answers_moves_the_arm_and_stops(console, wear, until, inputs):
    guidance, url = console({"rover.model": "lru-arm", "rover.position": [0, 0]})
    wearer = wear(url, inputs)
    page = wearer.page
    left, right = eyes(page)
    assert math.dist(left, right) == pytest.approx(0.063, abs=0.002)
    assert left[2] == pytest.approx(1.6, abs=0.05) and 1.4 < math.hypot(*left[:2]) < 3
    page.evaluate("device.position.y -= 0.5")
    assert eyes(page)[0][2] == pytest.approx(left[2] - 0.5, abs=0.001)

    start = guidance.view.telemetry.arm.position
    wearer.aim("handle")
    wearer.select(1)
    page.evaluate(f"async () => ((device.{inputs}.right.position.y += 0.06), await frames())")
    wearer.select(0)
    until(lambda: guidance.view.telemetry.arm.position == pytest.approx((*start[:2], start[2] + 0.06), abs=0.005))
    wearer.click("STOP")
    until(lambda: stops(guidance) == 1)

    wearer.click([4, 0, 0])
    wearer.click("Set goal")
    assert until(lambda: guidance.goal) == pytest.approx((4, 0), abs=0.15)
    page.evaluate("async () => (await import('/feed.js')).tell('pace', { speed: 25 })")
    wearer.click("Approve")
    until(lambda: "Answered: approve" in [event["text"] for event in list(guidance.events)])

    if inputs == "hands":
        wearer.aim("Autonomous")  # which the second pinch overrules
        for value, side in ((1, "right"), (1, "left"), (0, "right")):
            wearer.select(value, side)
        assert (
            page.evaluate(
                "async () => Object.keys((await import('/feed.js')).latest.headset.pointers[0].hand.joints).length"
            )
            == 25
        )
    else:
        page.evaluate("async () => (device.controllers.left.updateButtonValue('squeeze', 1), await frames())")
    until(lambda: stops(guidance) == 2)
    assert guidance.mode == "manual"
    page.evaluate("device.activeSession.end()")
    page.get_by_role("button", name="Headset", pressed=False, include_hidden=True).wait_for(state="attached")
