"""Several windows, the instructor's seat, and several rovers."""

from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus

from grouser import History

SCOUT = {
    "rover.position": [0, 0],
    "rovers.scout": {"model": "lru", "position": [0, 4], "drive": {"mode": "autonomous"}},
}


def test_windows_have_their_own_names_and_control_and_the_wall_pass_to_the_next(console, operate, visit, until, latest):
    _, url = console()
    first = operate(url, script="localStorage.setItem('name', 'Ada')")
    first.get_by_label("Pause (P)").click()
    second = visit(url, scene=True)
    second.get_by_text("Ada has control").wait_for(state="attached")
    assert latest(second, "seat")["name"] == "Ada 2"
    wall = visit(f"{url}&panel=scene&part=1&of=3", scene=True)
    wall.set_viewport_size({"width": 320, "height": 240})
    first.close()
    second.get_by_text("You have control").wait_for(state="attached")
    second.get_by_role("group", name="Stereo view").get_by_text("L | R").click()
    until(lambda: latest(wall, "stereo") == "pair")


def test_a_cameras_window_has_the_chosen_camera_and_stereo(console, operate, until, latest):
    page = operate(console()[1])
    page.get_by_label("Camera", exact=True).select_option("hazard_left")
    page.get_by_role("group", name="Stereo cameras").get_by_text("Red-cyan").click()
    with page.context.expect_page() as opening:
        page.get_by_label("Open the camera in a window").click()
    opening.value.locator("#camera canvas").wait_for()
    assert latest(opening.value, "camera view") == {"camera": "hazard_left", "stereo": "anaglyph"}


def test_the_operators_address_does_not_reach_the_instructors_seat(console, client, visit):
    guidance, url = console()
    with pytest.raises(InvalidStatus, match="403"):
        client(url.replace(urlsplit(url).netloc, urlsplit(url.instructor).netloc))
    viewer = client(url + "&seat=instructor")
    for command in ("inject_fault", "clear_fault", "set_sun", "lock"):
        assert "nknown command" in viewer.ask(command)
    assert not {"faults", "instruction"} & viewer.latest.keys() and "belief" not in viewer.latest["now"]
    visit(url.instructor).get_by_role("tab", name="Instructor").wait_for()
    page = visit(url)  # in a browser that has the cookies of both
    page.get_by_role("tab", name="Drive").wait_for()
    assert not page.get_by_role("tab", name="Instructor").count() and not guidance.session.simulation.faults


def test_the_instructor_breaks_things_moves_the_sun_and_changes_the_link_unannounced(
    console, operate, visit, until, latest
):
    lamp = {"kind": "lamp", "position": [0.5, 0, 0.5], "pitch_deg": 30}
    guidance, url = console({"rover.model": "polar-scout", "rover.devices.spare": lamp, "world.sun.elevation_deg": 10})
    simulation = guidance.session.simulation
    operator, instructor = operate(url), visit(url.instructor)
    operator.get_by_role("tab", name="Power").click()
    operator.get_by_text("sunlit for over 24.0 h").wait_for()
    assert "Electronics" in operator.locator("#power-state").inner_text()
    instructor.get_by_label("Part").select_option("front_left_wheel")
    instructor.get_by_label("Kind of fault").select_option("weak")
    instructor.get_by_label("Loss").fill("50")
    instructor.get_by_role("button", name="Inject").click()
    instructor.get_by_label("Clear front_left_wheel").click()
    until(lambda: simulation.faults and simulation.faults[0]["end_time"])

    instructor.get_by_label("Azimuth").fill("90")
    instructor.get_by_label("Elevation").fill("-4")
    instructor.get_by_role("button", name="Hold the Sun there").click()
    operator.get_by_text("dark for over 24.0 h").wait_for()
    until(lambda: latest(operator, "now")["rover"]["power"]["generated"] == 0 == latest(operator, "light")["sunlit"])
    operator.get_by_label("Spare").fill("0.5")
    until(lambda: latest(instructor, "now")["rover"]["lamps"]["spare"]["level"] == 0.5)

    instructor.get_by_role("button", name="Lock the operators' Tune page").click()
    instructor.get_by_role("tab", name="Tune").click()
    instructor.get_by_role("button", name="Moon").click()
    operator.get_by_text("Delay 1.3 s").wait_for()
    operator.get_by_role("tab", name="Tune").click()
    operator.get_by_text("The instructor has locked this page").wait_for()
    operator.get_by_label("Pause (P)").click()
    operator.get_by_role("alert").get_by_text("The instructor has locked").wait_for()
    assert [event["text"] for event in guidance.events] == ["Lamp spare: 50%"]
    with History() as history:
        by_instructor = [one["kind"] for one in history.events(1) if one["operator"] == "trainer 1 (instructor)"]
    assert by_instructor == ["fault", "fault", "change", "change"]


def test_two_rovers_have_an_operator_each_or_one_for_both(console, operate, visit, until, latest):
    guidance, url = console(SCOUT, rovers=["rover", "scout"])
    scout = guidance.of("scout")
    first, second = operate(f"{url}&rover=rover"), operate(f"{url}&rover=scout")
    second.keyboard.down("w")
    until(lambda: latest(first, "others")[0]["position"][0] > 0.2)
    assert guidance.view.telemetry.distance < 0.01 and not guidance.events
    second.close()

    first.get_by_role("navigation", name="Rovers").get_by_text("scout").click()
    first.get_by_text("lru · Moon").wait_for(state="attached")
    first.get_by_text("You have control").wait_for(state="attached")
    first.keyboard.press("3")
    until(lambda: scout.mode == "autonomous")
    first.get_by_role("navigation", name="Rovers").get_by_text("rover").click()
    first.get_by_text("rocker-bogie · Moon").wait_for(state="attached")
    first.get_by_role("button", name="Stop all").click()
    until(lambda: scout.mode == "manual" and guidance.events and "Stop" in scout.events[-1]["text"])
    assert [one.events[-1]["text"] for one in (guidance, scout)] == ["rover: Stop", "scout: Stop"]
    visit(f"{url}&rover=scuot").get_by_text("did you mean 'scout'").wait_for()


def test_a_lidars_points_arrive_and_lie_on_what_they_met(console, operate, until):
    lidar = {"kind": "lidar", "position": [0, 0, 0.9], "samples": 720}
    wall = {"shape": "box", "size": [0.2, 6, 4], "position": [5, 0]}
    page = operate(console({"rover.devices.top": lidar, "objects.wall": wall})[1], scene=True)
    points = until(
        lambda: page.evaluate("async () => [...new Float64Array((await import('/feed.js')).latest['scan/top'] ?? 0)]")
    )
    ahead = [x for x in points[::3] if x > 2]
    assert len(ahead) > 50 and ahead == pytest.approx([4.9] * len(ahead), abs=0.05)
