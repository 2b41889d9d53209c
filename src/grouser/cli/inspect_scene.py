"""`grouser inspect` for a scenario: its rovers, its objects and its keep-out zones."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from grouser.cli.common import print_note, print_table
from grouser.cli.inspect_rover import print_rover_facts

if TYPE_CHECKING:
    from grouser.records.required_places import RequiredPlace
    from grouser.simulation.scenario import Scenario
    from grouser.world.ground import Ground


def scene_facts(scenario: "Scenario") -> dict[str, Any]:
    """`rovers` and `objects` by name, the first `rover`, and the `notes` on the objects' files."""
    from grouser.rovers.load import load_rover
    from grouser.rovers.report import rover_facts

    models = {name: rover_facts(load_rover(member.rover)) for name, member in scenario.fleet.items()}
    rovers = {
        name: models[name]
        | {"position": list(rover.position), "heading_deg": rover.heading_deg, "driver": drive.mode}
        | {"route": _route(scenario, name) if drive.has_destination else []}
        for name, (rover, drive, *_) in scenario.fleet.items()
    }
    objects, notes = _object_facts(scenario) if scenario.objects else ({}, [])
    return {"rover": next(iter(models.values())), "rovers": rovers, "objects": objects, "notes": notes}


def _route(scenario: "Scenario", rover: str) -> list[list[float]]:
    member = scenario.fleet[rover]
    drive = member.drive
    if not drive.is_located:
        from grouser.world.ground import Ground

        ground = Ground(scenario.world, scenario.terrain, scenario.seed, survey=True)
        drive = drive.located(ground, f"{scenario.name}: {member.drive_key}")
    return list(map(list, drive.route))


def _object_facts(scenario: "Scenario") -> tuple[dict[str, Any], list[str]]:
    import numpy as np

    from grouser.simulation.object_shapes import ObjectShapes

    shapes, facts = ObjectShapes(), {}
    for name, settings in scenario.objects.items():
        solid = shapes.build(name, settings, f"{scenario.name}: objects.{name}")
        size = settings.extent or np.ptp(np.vstack(solid.placed.pieces) @ solid.X_OB[:3, :3].T, axis=0).tolist()
        given = settings.model_dump(mode="json", include={"shape", "model", "mass", "position", "heading_deg"})
        facts[name] = given | {"size": list(size), "pieces": len(solid.placed.pieces)}
    return facts, shapes.notes


def keep_out_zones(scenario: "Scenario", ground: "Ground", starts: dict[str, list[float]]) -> list["RequiredPlace"]:
    """The zones of `[require]`. One round a rover or an object is put where that starts."""
    from grouser.records.required_places import RequiredPlace
    from grouser.simulation.targets import fixed_target
    from grouser.support.settings import fold_key

    if not (require := scenario.require):
        return []
    named = {fold_key(name): place for name, place in starts.items()}
    tables = {"": require.keep_out} | {f"rovers.{name}.": own.keep_out for name, own in require.rovers.items()}
    zones = []
    for prefix, table in tables.items():
        for index, zone in enumerate(table):
            label = f"{prefix}keep_out[{index}]"
            if zone.object is None:
                corners = fixed_target(zone, ground, f"{scenario.name}: require.{label}").corners
            elif start := named.get(fold_key(zone.object)):
                corners = (complex(start[0], start[1]),)
            else:
                print_note(f"require.{label} is not drawn, as {zone.object!r} is in neither [rovers] nor [objects]")
                continue
            zones.append(RequiredPlace("keep_out", label, corners, zone.radius or 0.0, None, met=False))  # so it is red
    return zones


def print_scene_facts(facts: dict[str, Any]) -> None:
    rovers = facts["rovers"]
    if len(rovers) > 1:
        rows = [[name, *_rover_row(one)] for name, one in rovers.items()]
        print()
        print_table(rows, ["rover", "model", "start", "heading", "driver", "goal"])
    for name, one in rovers.items():
        print()
        print_rover_facts(one | ({"name": f"{name} ({one['name']})"} if len(rovers) > 1 else {}))
    if facts["objects"]:
        print()
        rows = [[name, *_object_row(one)] for name, one in facts["objects"].items()]
        print_table(rows, ["object", "shape", "size", "mass", "position"])


def _rover_row(one: dict[str, Any]) -> list[str]:
    goal = _place(one["route"][-1]) if one["route"] else "none"
    return [one["name"], _place(one["position"]), f"{one['heading_deg']:g}°", one["driver"], goal]


def _object_row(one: dict[str, Any]) -> list[str]:
    shape = one["shape"] or f"{Path(one['model']).name}, convex pieces: {one['pieces']}"
    size = "{:.3g} x {:.3g} x {:.3g} m".format(*one["size"])
    return [shape, size, f"{one['mass']:g} kg" if one["mass"] else "fixed", _place(one["position"])]


def _place(position: list[float]) -> str:
    return ", ".join(f"{part:g}" for part in position) + " m"
