"""What is typed into a field, and what the page says back."""

import pytest

from grouser import History

K = "world.soil.shear_deformation_modulus"


def enter(page, label, text):
    page.get_by_label(label, exact=True).select_text()
    page.keyboard.type(text + "\n")


@pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
def test_a_field_takes_a_decimal_comma_and_refuses_in_its_own_unit(console, operate, until):
    guidance, url = console()
    page = operate(url)
    page.get_by_role("tab", name="Tune").click()
    enter(page, "Shear modulus K", "1,5")
    until(lambda: guidance.adjustable[K] == 0.0015)
    for label, typed, answer in (
        ("Shear modulus K", "600", "Shear modulus K cannot be 600 mm. It takes 0.001 to 250 mm."),
        ("Cohesion", "1,500", "Cohesion: “1,500” could be 1500 or 1.500. Type one of those."),
        ("Density", "heavy", "Density: “heavy” is not a number."),
        ("Dropouts", "95", "Dropouts cannot be 95 % of time. It takes 0 to 90 % of time."),
    ):
        enter(page, label, typed)
        page.get_by_role("alert").get_by_text(answer).wait_for()
    assert page.get_by_label("Shear modulus K", exact=True).input_value() == "1.5"
    assert [event["data"] for event in guidance.events] == [{K: 0.0015}]


@pytest.mark.parametrize("keys", [{}, {"rover.model": "tumbleweed"}])
def test_the_range_that_a_field_names_is_the_one_that_the_simulator_takes(console, operate, keys):
    _, url = console(keys)
    page = operate(url)
    page.get_by_label("Pause (P)").click()
    verdicts = page.evaluate("""async () => {
        const [{ ask, latest }, { FIGURES }] = await Promise.all([import("/feed.js"), import("/tabs/simulation.js")]);
        const verdicts = {};
        for (const [key, before] of Object.entries(latest.settings.adjustable)) {
            if (!FIGURES[key]) continue;
            const { range: [low, high], scale } = FIGURES[key];
            verdicts[key] = [];
            for (const value of [low / scale, high / scale, 1.01 * high / scale, before]) {
                verdicts[key].push(await ask("adjust", { changes: { [key]: value } }));
            }
        }
        return verdicts;
    }""")
    assert verdicts and verdicts == {key: [True, True, False, True] for key in verdicts}


def test_a_double_click_approves_once_and_no_message_names_a_method(console, operate, client, until):
    guidance, url = console({"drive.goal": [8, 0]}, lambda one: one.wait_for_request(60), mode="supervised")
    page = operate(url)
    page.get_by_role("button", name="Approve").evaluate("(button) => (button.click(), button.click())")
    page.get_by_label("Pause (P)").click()
    page.get_by_label("Resume (P)").wait_for()
    with History() as history:
        assert len(history.decisions(1)) == 1 and not page.get_by_role("alert").inner_text()
    page.close()
    viewer = client(url)
    until(lambda: viewer.latest["seat"]["in_control"] or not viewer.read())
    refusals = [
        viewer.ask("answer", choice="approve", request=99),
        viewer.ask("choose_route", index=9),
        viewer.ask("go_back", checkpoint=99),
        viewer.ask("jog", shift=[0, 0, 1]),
        viewer.ask("hibernate", sunrise=True),
        viewer.ask("move_task", name="nothing", before=None),
    ]
    assert all(refusals) and not [text for text in refusals if "_" in text or "`" in text or ": " in text]
    assert guidance.mode == "supervised"


def test_a_reading_that_is_missing_is_shown_as_a_dash(console, operate):
    """The plots get NaN for the torques while the encoders give nothing."""
    page = operate(console()[1])
    assert page.evaluate("async () => (await import('/format.js')).fixed(NaN, 1)") == "–"
