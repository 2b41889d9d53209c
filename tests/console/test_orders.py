"""Routes and tasks: the page and the rover agree, and an order that is stale or repeated does no harm."""

import math

import pytest

from grouser import History

#: A rock that the pilot would go round, and that a direct route crosses.
DOUBTFUL = {
    "terrain.place": [{"kind": "rock", "position": [4, y], "diameter": 0.5, "height": 0.18} for y in (-0.5, 0, 0.5)],
    "drive": {"mode": "autonomous", "goal": [10, 0]},
}
TASKS = [{"name": "near", "position": [1.5, 0]}, {"name": "far", "position": [14, 0]}]


def texts(guidance, kind):
    return [event["text"] for event in list(guidance.events) if event["kind"] == kind]


def type_place(page, x, y, button):
    page.get_by_role("tab", name="Routes").click()
    page.get_by_label("East, m").fill(str(x))
    page.get_by_label("North, m").fill(str(y))
    page.get_by_label(button).click()


def test_a_picked_route_keeps_its_name_and_its_length_and_old_routes_cannot_be_picked(
    console, operate, client, until, latest
):
    guidance, url = console(DOUBTFUL, lambda one: one.wait_for_request(60), mode="supervised")
    page = operate(url)
    page.get_by_label("Pause (P)").click()
    old, direct = guidance.view.plan, guidance.view.routes[1]
    page.get_by_role("tab", name="Routes").click()
    page.get_by_label("Pick route B").evaluate("(button) => (button.click(), button.click())")
    page.get_by_text("picked, in flight").wait_for()
    page.get_by_label("Speed of the simulation").select_option("25")
    page.get_by_label("Resume (P)").click()
    until(lambda: page.locator(".route").count() == 1)
    page.get_by_label("Pause (P)").click()
    assert page.locator(".route .row").first.inner_text().split()[:3] == ["B", "Direct", "chosen"]
    assert guidance.view.routes[0].length == pytest.approx(direct.length, rel=0.1)
    assert len(texts(guidance, "decision")) == 1

    type_place(page, 5, 20, "Go to this place")
    page.get_by_text("The routes to this goal have yet to arrive").wait_for()
    assert not page.locator(".route").count()
    late = client(url)
    late.socket.send('{"do": "take_control"}')
    assert late.ask("choose_route", index=0, plan=old.time).startswith("Those routes lead to an earlier goal")
    late.ask("pace", paused=False)
    until(lambda: latest(page, "now")["routes_are_current"])
    assert math.dist(guidance.view.routes[0].points[-1], (5, 20)) < 1


def states(page):
    return page.locator(".task").evaluate_all(
        "(cards) => cards.map((card) => ['b', '.state'].map((part) => card.querySelector(part).textContent))"
    )


def test_tasks_keep_their_identities_and_their_order_and_follow_the_rover(console, operate, until):
    guidance, url = console({"tasks": TASKS})
    page = operate(url)
    page.get_by_role("tab", name="Schedule").click()
    page.get_by_label("Speed of the simulation").select_option("10")
    page.get_by_role("button", name="Carry out").click()
    until(lambda: states(page) == [["near", "done"], ["far", "under way"]])
    page.get_by_label("Pause (P)").click()
    page.get_by_role("button", name="Carry out").click()
    type_place(page, 2, 1, "Add this place as a task")  # nearer than "far", which stays first
    until(lambda: states(page) == [["near", "done"], ["far", "under way"], ["Site 1", "not sent"]])
    assert texts(guidance, "schedule") == ["Schedule: near, far"]
    page.get_by_text("The rover has another list").wait_for()

    for name in ("near", "Site 1"):
        page.get_by_label(f"Remove {name}").click()
    type_place(page, 14, 0.2, "Add this place as a task")
    until(lambda: states(page) == [["far", "under way"], ["Site 2", "not sent"]])
    labels = page.evaluate("""async () => {
        const { placeLabels } = await import("/map/drawing.js");
        const context = document.createElement("canvas").getContext("2d");
        return placeLabels(context, { width: 400, toScreen: ([x, y]) => [10 * x, 100 - 10 * y] }).map(({ y }) => y);
    }""")
    assert abs(labels[0] - labels[1]) >= 13  # the two sites are 2 pixels apart

    page.get_by_label("Remove far").click()
    until(lambda: states(page) == [["Site 2", "not sent"]])
    page.get_by_label("Resume (P)").click()
    until(lambda: guidance.view.activity == "idle" and guidance.view.telemetry.speed < 0.01)
    telemetry = guidance.view.telemetry
    assert (telemetry.agenda, telemetry.status.goal) == ((), None) and telemetry.position[0] < 10


def test_a_held_mast_key_is_one_row_and_going_back_restores_the_pan_and_announces_the_link(console, operate, until):
    guidance, url = console()
    page = operate(url)
    page.keyboard.down("j")
    until(lambda: guidance.view.telemetry.joints["pan"] > 0.4)
    page.keyboard.up("j")
    with History() as history:
        assert len(history.events(1)) == len(guidance.events) <= 2  # a stall of half a second begins another row
    page.get_by_role("tab", name="Tune").click()
    page.get_by_role("button", name="Moon").click()
    page.get_by_text("Delay 1.3 s").wait_for()
    page.get_by_label("Go back to Start").click()
    page.get_by_role("alert").get_by_text("As it was then, the link is none, 0 s each way").wait_for()
    page.get_by_role("button", name="None", pressed=True).wait_for()
    page.get_by_role("tab", name="Drive").click()
    until(lambda: page.get_by_label("Pan").input_value() == "0")


def test_the_routes_and_the_schedules_energy_are_within_a_fifth_of_the_meter(console, operate, until):
    def joules(locator):
        number, unit = locator.inner_text().split()
        return float(number) * {"J": 1, "kJ": 1000}[unit]

    keys = {"terrain.source": "generated", "terrain.rocks.coverage": 0.05, "seed": 21}
    guidance, url = console(keys | {"tasks": [{"name": "site", "position": [9, 7]}]})
    page = operate(url)
    page.get_by_role("tab", name="Schedule").click()
    scheduled = joules(page.get_by_role("tabpanel", name="Schedule").locator(".figures dd").nth(2))
    page.get_by_role("button", name="Carry out").click()
    until(lambda: guidance.view.routes)
    routed, before = guidance.view.routes[0].energy, guidance.view.telemetry.energy
    page.get_by_label("Speed of the simulation").select_option("100")  # only now, so that it is the first route
    while not page.locator(".task .state", has_text="done").count():
        page.locator("#request").get_by_role("button", name="Go round").evaluate_all("(all) => all[0]?.click()")
    metered = joules(page.locator(".hud div", has_text="Energy").locator("dd"))
    assert (scheduled, routed) == pytest.approx((metered, metered - before), rel=0.2)
