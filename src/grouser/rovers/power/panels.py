"""A rover's solar panels: those of its `[power]` table, and its wings."""

import math
from dataclasses import replace

import numpy as np

from grouser.rovers.description import RoverDescription, Shape
from grouser.rovers.draft import Draft, named
from grouser.rovers.power.figures import Panel
from grouser.rovers.power.settings import PanelDesign, PowerDesign
from grouser.rovers.solids import outline, vec3
from grouser.rovers.visuals import SOLAR_CELL
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_EFFICIENCY = 0.28  # assumed, as for triple-junction cells
_THICKNESS = 0.006  # m, as a panel is drawn
_ABOVE = 0.002  # m from a panel's face to the points at which its shadows are sampled
_POINTS, _GENERATOR = 34, 21  # consecutive Fibonacci numbers


def with_panels(draft: Draft, design: PowerDesign) -> tuple[Draft, list[Panel]]:
    """The panels, and the rover with a plate for each that has a fixed place. The plates have no mass."""
    dust = design.dust or 0.0, design.dust_per_day or 0.0
    panels = _wings(draft, design.wing_efficiency, dust) if design.wing_efficiency is not None else []
    for index, table in enumerate(design.panels or ()):
        name = table.name or f"panel{index + 1}"
        if any(panel.name == name for panel in panels):
            raise InputError(f"power.panels[{index}].name: another panel is named {name!r}; rename one")
        draft, panel = _with_panel(draft, table, name, f"power.panels[{index}]", dust)
        panels.append(panel)
    return draft, panels


def wing_cells(draft: Draft) -> list[Shape]:
    return [shape for shape in draft.rover.links[0].shapes if shape.kind == "box" and shape.color == SOLAR_CELL]


def is_buried(rover: RoverDescription, panel: Panel) -> bool:
    """Whether its middle is well inside a box of its link. Rays that start in a solid would not be stopped by it."""
    shapes, middle = next(link.shapes for link in rover.links if link.name == panel.link), np.mean(panel.points, axis=0)
    boxes = [shape for shape in shapes if shape.kind == "box" and shape.visible and panel.shaded_by_rover]
    return any(
        (abs((middle - box.position) @ box.rotation) < np.divide(box.size, 2) - _THICKNESS).all() for box in boxes
    )


def _wings(draft: Draft, efficiency: float, dust: tuple[float, float]) -> list[Panel]:
    if not (cells := wing_cells(draft)):
        raise InputError("power.wing_efficiency: the rover has no wings; set body.solar_wings, or give power.panels")
    wings, chassis = [], draft.rover.links[0].name
    for name, side in (("left_wing", 1), ("right_wing", -1)):
        own = [cell for cell in cells if side * cell.rotation[1, 2] < 0]  # a wing is raised at its outer edge
        lattice = _lattice()
        points = [point for i, cell in enumerate(own) for point in _on_face(cell, lattice[i :: len(own)])]
        area, normal = sum(cell.size[0] * cell.size[1] for cell in own), vec3(own[0].rotation[:, 2])
        wings.append(Panel(name, area, efficiency, chassis, normal, tuple(map(vec3, points)), True, None, *dust))
    return wings


def _with_panel(
    draft: Draft, table: PanelDesign, name: str, key: str, dust: tuple[float, float]
) -> tuple[Draft, Panel]:
    if not (area := table.area or (table.size and math.prod(table.size))):
        raise InputError(f"{key}.area: is missing; give the cells' area in square metres")
    size = table.size or (math.sqrt(area), math.sqrt(area))
    if area > 1.001 * math.prod(size):
        raise InputError(f"{key}.area: {area:g} m² of cells do not fit its size, {math.prod(size):g} m²; change one")
    mount, normal = (
        named(draft.mounts, table.link or "chassis", "link", f"{key}.link"),
        _unit(table.normal or (0, 0, 1)),
    )
    axis = _unit(table.axis) if table.axis else None
    if axis is not None and abs(axis @ normal) > 0.999:
        raise InputError(f"{key}.axis: is along the normal, so turning about it changes nothing; change one")
    carrier = next(link for link in draft.rover.links if link.name == mount.link)
    middle = np.add(mount.position, table.position or 0.0)
    if table.position is None:
        middle[2] = max((outline(shape)[:, 2].max() for shape in carrier.shapes if shape.collides), default=middle[2])
    level = np.cross((0, 0, 1), normal) if abs(normal[2]) < 0.999 else np.cross(normal, np.cross((1, 0, 0), normal))
    rotation = np.column_stack([_unit(level), np.cross(normal, _unit(level)), normal])
    plate = Shape("box", (*size, _THICKNESS), vec3(middle), rotation, color=SOLAR_CELL, collides=False)
    is_drawn = table.position is not None and axis is None
    if is_drawn:
        links = [replace(one, shapes=(*one.shapes, plate)) if one is carrier else one for one in draft.rover.links]
        draft = replace(draft, rover=replace(draft.rover, links=tuple(links)))
    points = tuple(map(vec3, _on_face(plate, _lattice()) if is_drawn else [middle]))
    efficiency = _EFFICIENCY if table.efficiency is None else table.efficiency
    turning = None if axis is None else vec3(axis)
    placed = table.position is not None
    return draft, Panel(name, area, efficiency, mount.link, vec3(normal), points, placed, turning, *dust)


def _lattice() -> Floats:
    """A Fibonacci lattice on a unit square about the origin. No two points share a row or a column, so the shadow of
    a thin mast takes its due share of them.
    """
    numbers = np.arange(_POINTS)
    return (np.column_stack([numbers, numbers * _GENERATOR % _POINTS]) + 0.5) / _POINTS - 0.5


def _on_face(plate: Shape, shares: Floats) -> Floats:
    local = np.column_stack([shares * plate.size[:2], np.full(len(shares), plate.size[2] / 2 + _ABOVE)])
    return np.add(plate.position, local @ plate.rotation.T)


def _unit(direction: tuple[float, float, float] | Floats) -> Floats:
    return np.divide(direction, np.linalg.norm(direction))
