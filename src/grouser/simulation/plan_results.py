"""What a run's summary and its notes say of the pilot's plans on an orbital map."""

from typing import Any

from grouser.simulation.orbital_survey import LONGEST_PLAN
from grouser.simulation.rover_entity import RoverEntity


def plan_figures(rover: RoverEntity) -> dict[str, Any]:
    """The first plan's forecasts, and the number of plans."""
    if not (plans := rover.ground_station.forecasts):
        return {}
    first = plans[0]
    figures = {"forecast_energy": first.energy, "forecast_time": first.arrival, "forecast_wait": first.waiting}
    figures |= {} if first.least_charge is None else {"forecast_least_charge": max(first.least_charge, 0.0)}
    return figures | {"plans": rover.ground_station.state["plans"]}


def plan_notes(rover: RoverEntity) -> list[str]:
    drive, key, power = rover.member.drive, rover.member.drive_key, rover.kind.description.power
    orbital, notes = rover.onboard.mission.orbital_map, []
    for name in ("wait_for_sun", "reserve", "earth_in_sight"):
        if getattr(drive, name) is None:
            continue
        if not drive.orbital_map:
            notes.append(f"{key}.{name} is not used, because there is no {key}.orbital_map")
        elif not power and (name == "reserve" or (name == "wait_for_sun" and not drive.earth_in_sight)):
            notes.append(f"{key}.{name} is not used, because the rover has no [power] table")
        elif name == "earth_in_sight" and drive.earth_in_sight and drive.wait_for_sun is False:
            notes.append(f"{key}.{name} is not used, because {key}.wait_for_sun is false")
    if drive.orbital_map and not rover.kind.description.wheels:
        notes.append(f"{key}.orbital_map is not used, because the rover has no wheels")
    if not orbital:
        return notes
    if orbital.sky and orbital.deadline == LONGEST_PLAN:
        notes.append(f"Plans look no further than {LONGEST_PLAN / 86_400:.0f} days into the run (key: duration)")
    if orbital.sky and (stride := orbital.sky.panel_skylines.stride) > 1:
        notes.append(
            f"The orbital map has a skyline only every {stride * orbital.cell:g} m, so plans miss narrower "
            f"shadows (keys: {key}.orbital_map.margin, duration)"
        )
    status, plans = rover.ground_station.status, rover.ground_station.forecasts
    if status and status.goal and not orbital.covers(status.goal):
        notes.append(
            f"The last goal is off the orbital map, so the pilot did not plan for it (key: {key}.orbital_map.margin)"
        )
    if (
        plans
        and (least := plans[-1].least_charge) is not None
        and round(least - rover.onboard.mission.reserve, 2) < -0.01
    ):
        notes.append(f"The pilot's last plan let the charge fall to {max(least, 0):.0%}, which is below {key}.reserve")
    return notes
