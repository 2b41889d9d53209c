"""STOP works wherever the focus is, and is always in view."""

import pytest

HOLD_SOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };
"""


def stops(guidance):
    return [event["text"] for event in list(guidance.events)].count("Stop")


def focus_tune_field(page):
    page.get_by_role("tab", name="Tune").click()
    page.get_by_label("Cohesion", exact=True).click()


def focus_empty_note(page):
    page.get_by_role("tab", name="Log").click()
    page.get_by_label("Note", exact=True).click()


@pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
def test_space_stops_whatever_has_the_focus(console, operate, until):
    guidance, url = console({"drive.goal": [30, 0]})
    page = operate(url)
    page.get_by_label("Pause (P)").click()
    ways = (
        focus_tune_field,
        lambda page: page.get_by_label("Camera", exact=True).focus(),
        lambda page: page.get_by_role("button", name="Autonomous").focus(),  # which Space must not also press
        focus_empty_note,
        lambda page: page.get_by_role("button", name="Keys").click(),
    )
    for count, move_the_focus in enumerate(ways, 1):
        page.get_by_role("button", name="Autonomous").click()
        until(lambda: guidance.mode == "autonomous")
        move_the_focus(page)
        page.keyboard.press("Space")
        until(lambda count=count: stops(guidance) == count)
        assert guidance.mode == "manual"
    page.get_by_role("button", name="Stop").click()  # with the card of keys still open
    until(lambda: stops(guidance) == len(ways) + 1)

    page.keyboard.press("Escape")
    page.get_by_label("Note", exact=True).press_sequentially("two words")
    page.keyboard.press("Shift+Space")
    until(lambda: stops(guidance) == len(ways) + 2)
    assert page.get_by_label("Note", exact=True).input_value() == "two words"


def test_any_window_can_stop_and_a_stop_without_a_connection_is_shown_and_sent_later(console, operate, visit, until):
    guidance, url = console()
    page = operate(url, script=HOLD_SOCKETS)
    for count, address in enumerate((url, f"{url}&panel=camera", url.instructor), 1):
        other = visit(address)
        other.locator("#camera canvas").wait_for()
        other.keyboard.press("Space")
        until(lambda count=count: stops(guidance) == count)
        other.close()
    page.evaluate("sockets[0].close(); dispatchEvent(new KeyboardEvent('keydown', { code: 'Space' }))")
    page.get_by_text("STOP has not been sent").wait_for()
    until(lambda: stops(guidance) == 4)


#: The pairs of texts and controls that overlap, and the controls that are off the screen.
FAULTS_OF_LAYOUT = """() => {
  const extent = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return (element.matches("dt, dd, b") ? range : element).getBoundingClientRect();
  };
  const shown = "#bar :is(button, a, select, .chip), #fleet :is(a, button), .hud :is(dt, dd), figcaption > *, " +
    ".toolbar :is(button, select), .source, #tabs button";
  const boxes = [...document.querySelectorAll(shown)]
    .filter((one) => one.checkVisibility())
    .map((one) => [one.textContent, extent(one)]);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
  return boxes.flatMap(([text, box], index) => [
    ...boxes.slice(0, index).filter(([, other]) => overlap(box, other)).map(([other]) => `${text} / ${other}`),
    ...(box.right > innerWidth || box.bottom > innerHeight ? [text] : []),
  ]);
}"""


@pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
def test_nothing_overprints_or_leaves_the_screen_from_1024_pixels_up(console, operate, visit):
    scout = {"model": "lru", "position": [0, 3], "drive": {"mode": "autonomous"}}
    keys = {"name": "a scenario with a rather long name", "radio": "mars", "rovers.scout": scout}
    keys |= {"rover": {"model": "lru-arm", "power": {"battery_wh": 100}}, "drive.goal": [1234, -567]}
    _, url = console(keys, rovers=["rover", "scout"])
    page = operate(url)
    page.keyboard.press("Space")
    page.get_by_label("Pause (P)").click()
    for one in (page, visit(url.instructor)):
        one.get_by_text("in flight").first.wait_for()
        for width in (1024, 1100, 1280, 1440, 1920):
            one.set_viewport_size({"width": width, "height": 700})
            assert one.evaluate(FAULTS_OF_LAYOUT) == [], width
    page.set_viewport_size({"width": 600, "height": 400})
    box = page.locator("#stop").bounding_box()
    assert box["x"] > 0 and box["x"] + box["width"] <= 600
