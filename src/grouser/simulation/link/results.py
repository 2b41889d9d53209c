"""What a run's summary says of the link: its figures, and its notes."""

from typing import Any

from grouser.links.radio_settings import EARTH, RadioSettings
from grouser.simulation.link.antennas import MAST
from grouser.simulation.link.earth import EarthTable
from grouser.simulation.link.transceiver import Transceiver
from grouser.simulation.scenario import Scenario
from grouser.support.durations import duration_text
from grouser.world.sun import Sun

_NOTICEABLE = 0.1  # the share by which a delay differs from light's time before a note says so


def link_figures(radio: Transceiver, now: float) -> dict[str, Any]:
    totals, span = radio.totals(), now - radio.state["began"]
    link, in_sight, _ = radio.row(now)
    return {
        "link_share": totals["contact"] / span if span else float(link),
        "sight_share": totals["sight"] / span if span else float(in_sight),
        "longest_outage": totals["longest_outage"],
        "link_delay": radio.link.delay,
        **{f"data_{key}": totals[key] for key in ("made", "sent", "waiting", "lost")},
    }


def radio_notes(radio: Transceiver) -> list[str]:
    totals, notes = radio.totals(), []
    if totals["lost"]:
        notes.append(
            f"The data store was full at {totals['full_at']:,.0f} s, and {totals['lost']:.3g} bits were lost "
            "(keys: radio.storage, radio.data_rate, radio.bandwidth)"
        )
    if (time := radio.state["conjunction_at"]) is not None:
        notes.append(f"Solar conjunction cut the link to Mars, first at {time:,.0f} s (key: radio.conjunction_deg)")
    if not totals["sight"] and totals["longest_outage"] and radio.link.outage:
        notes.append(f"The rover never had a link: {radio.link.outage} (keys: radio.via, radio.passes)")
    return notes


def link_notes(scenario: Scenario, sun: Sun, planet: str, is_guided: bool) -> list[str]:
    """The keys that are not used, and what is assumed."""
    settings, earth = scenario.radio, EarthTable(sun)
    if not (settings.is_modelled or scenario.serve.over_radio or is_guided):
        unused = (
            'The [radio] table is used only by guided runs, as it has no way to the operator; add radio.via = "always"'
        )
        return [f'{unused} or "earth"'] * (settings != RadioSettings())
    place = earth.at(0.0) if scenario.world.time else None
    relays = [way for way in settings.ways if way.is_relay]
    through_earth = [way for way in relays if way.needs_earth is not False]
    has_skyline = any(way.kind == EARTH for way in settings.ways) or (earth.is_known and through_earth)
    unused_keys = {
        "range": (not relays, "radio.via names no relay"),
        "antenna_height": (not (relays or has_skyline), "radio.via needs no line of sight"),
        "mask_deg": (not has_skyline, "no way needs the Earth in sight"),
        "conjunction_deg": (planet != "mars" or not place, "it is for Mars with a world.time"),
    }
    notes = [
        f"radio.{key} is not used, because {why}"
        for key, (is_unused, why) in unused_keys.items()
        if is_unused and getattr(settings, key) is not None
    ]
    if place and settings.is_modelled and settings.via is None and not settings.passes:
        notes.append(
            'The link is taken to be open wherever the Earth is; radio.via = "earth" makes it follow the skyline'
        )
    if through_earth and not earth.is_known and planet != "earth":
        notes.append("The relay is taken to see the Earth, whose place in the sky is not known (key: world.time)")
    shaped = {*scenario.fleet, *scenario.objects, *(one.name for one in scenario.terrain.place if one.kind == "box")}
    if any(not way.height and (not way.name or way.name not in shaped) for way in relays):
        notes.append(f"A relay's antenna is assumed to be {MAST:g} m above the ground (key: height, in radio.via)")
    return notes + _delay_notes(settings, place.light_time if place else None, planet)


def _delay_notes(settings: RadioSettings, light_time: float | None, planet: str) -> list[str]:
    if settings.delay is None:
        is_missing = not light_time and settings.preset == "none" and planet != "earth"
        return ["The link has no delay (keys: world.time, radio.preset, radio.delay)"] * is_missing
    if not light_time or abs(settings.delay / light_time - 1) < _NOTICEABLE or settings == RadioSettings():
        return []
    fix = "remove radio.delay" if settings.is_modelled else 'add radio.via = "always" and give no radio.delay'
    return [
        f"The link's delay is {settings.delay:g} s, and light takes {duration_text(light_time)} on that date; {fix}"
    ]
