"""The keys of a rover's TOML file, and of a scenario's `[rover]` table, which overrides them.

A key that is left out is None, so that tables can be merged and values that none of them gives can be derived.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from grouser.rovers.arms.settings import Angle, ArmDesign, CarrierDesign, Offset
from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Contact, Role
from grouser.rovers.importing import existing_model, is_model_folder, package_folders
from grouser.rovers.kind_tables import KindDesign, KindName, KindStart
from grouser.rovers.markers import MountedMarker
from grouser.rovers.power.settings import NodeTables, PowerDesign
from grouser.support.errors import unknown_name
from grouser.support.settings import (
    Color,
    NonNegative,
    Point,
    Positive,
    Settings,
    existing_file,
    fold_key,
    locate,
    source_and_name,
)

BUNDLED = Path(__file__).parent / "bundled"

Length = Annotated[float, Field(ge=0.002, le=20)]
Gains = tuple[NonNegative, NonNegative, NonNegative]
Direction = Literal["x", "y", "z", "-x", "-y", "-z"]
Layout = Literal["rocker-bogie", "two-bogies", "triple-bogie", "two-rockers", "rigid", KindName]


class WheelDesign(Settings):
    """The geometry of all wheels."""

    radius: Annotated[float, Field(ge=0.01, le=3)] | None = None
    """Rim radius in m, without grousers. Default: the model's, or scaled to the rover."""
    width: Annotated[float, Field(ge=0.002, le=3)] | None = None
    """Width in m. Default: the model's, or scaled to the rover."""
    grouser_height: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """Grouser height in m. Default: the model's, else 0."""
    grouser_count: Annotated[int, Field(ge=0, le=200)] | None = None
    """Number of grousers. Default: the model's, else 24."""
    stiffness: Annotated[float, Field(ge=10, le=1e12)] | None = None
    """Radial stiffness in N/m of a flexible wheel, under the `soft` and `bekker` contacts. Default: rigid."""
    count: Literal[4, 6, 8] | None = None
    """Number of wheels of the `rigid` layout. Default: 4."""


class MotorDesign(Settings):
    """A geared DC motor, with all values at the joint, after the gear. For a sliding joint, the units are N and m/s.
    Derived defaults are assumed.
    """

    max_torque: Positive | None = None
    """Torque limit in N m. Default: the model's, or sized to the load on Earth."""
    max_speed: Positive | None = None
    """Speed limit in rad/s. Torque falls to zero at 1.25 times this. Default: the model's, else 1; 0.6 m/s at a wheel's
    rim; 0.2 m/s for a slide.
    """
    rotor_inertia: NonNegative | None = None
    """Rotor inertia times the squared gear ratio, in kg m². Default: scaled to the torque."""
    friction: NonNegative | None = None
    """Dry friction in N m. Default: 0.5 % of the torque."""
    voltage: Positive | None = None
    """Rated voltage in V, which sets the current for a given torque. Default: 28."""
    speed_gains: Gains | None = None
    """`[P, I, D]` gains of the speed loop. Default: derived from the inertia."""
    position_gains: Gains | None = None
    """`[P, I, D]` gains of the position loop. Default: derived from the inertia."""


class MotorsDesign(Settings):
    """Settings shared by all motors with the same role."""

    wheel: MotorDesign | None = None
    """Wheel drive motors."""
    steering: MotorDesign | None = None
    """Steering motors."""
    suspension: MotorDesign | None = None
    """Motors of an actuated suspension."""
    mast: MotorDesign | None = None
    """Pan and tilt motors."""
    held: MotorDesign | None = None
    """Motors of arms, legs and other joints that hold still until commanded."""


class SuspensionDesign(Settings):
    """Settings shared by all rockers and bogies."""

    travel_deg: Annotated[float, Field(gt=0, le=90)] | None = None
    """Travel in each direction. Default: the model's, else 45; in layouts, rockers 30, bogies 45, transverse bogies 25.
    """
    stiffness: NonNegative | None = None
    """Spring stiffness in N m/rad. Default: the model's, else none unless `actuated`."""
    damping: NonNegative | None = None
    """Damping in N m s/rad. Default: the model's, else 0.1 s × `stiffness`, else light."""
    actuated: bool | None = None
    """Add a motor in series with each spring. Default: `false`."""


class BodyDesign(Settings):
    """The chassis of a rover that is built from a layout."""

    size: tuple[Length, Length, Length] | None = None
    """`[length, width, height]` of the body in m. Default: scaled to the rover."""
    center_of_mass: tuple[Offset, Offset, Offset] | None = None
    """Offset in m from the body's middle. Default: 15 % of its height below."""
    color: Color | None = None
    """Colour of the body. Default: gold."""
    solar_wings: bool | None = None
    """Add two solar wings. They give power only with `power.wing_efficiency`. Default: `false`."""
    antenna: bool | None = None
    """Add a dish antenna. Default: `false`."""


class MastDesign(Settings):
    """The mast of a rover that is built from a layout. Its motors are `pan` and `tilt`."""

    height: Annotated[float, Field(ge=0, le=20)] | None = None
    """Height of the head above the ground in m; 0 removes the mast. Default: scaled to the rover."""
    tilt_deg: Annotated[float, Field(ge=-60, le=80)] | None = None
    """Initial downward tilt. Default: halfway between the horizon and the ground 2 m ahead."""


class PartDesign(Settings):
    """A solid fixed to a link, such as an instrument or ballast."""

    shape: Literal["box", "cylinder", "sphere"] | None = None
    """Shape. A cylinder's axis is z. Default: `"box"`."""
    size: tuple[Length, Length, Length] | None = None
    """`[length, width, height]` of its bounding box in m. Required."""
    link: str | None = None
    """Parent link. Default: `"chassis"`."""
    position: tuple[Offset, Offset, Offset] | None = None
    """Position in m from the link's origin. Default: `[0, 0, 0]`."""
    rotation_deg: tuple[Angle, Angle, Angle] | None = None
    """`[roll, pitch, yaw]`. Default: `[0, 0, 0]`."""
    mass: Annotated[float, Field(ge=0, le=1e4)] | None = None
    """Mass in kg, added to the rover's `mass`. Default: 0."""
    color: Color | None = None
    """Colour. Default: grey."""
    collides: bool | None = None
    """Whether it collides. Default: `true`."""


class JointDesign(Settings):
    """Overrides for one joint. Positions are in rad, or m for a sliding joint."""

    role: Role | Literal["fixed"] | None = None
    """The role of a model's joint. A `held` joint stays still until commanded. `fixed` locks a joint, and every other
    role frees a fixed one. Default: detected.
    """
    limits: tuple[Offset, Offset] | None = None
    """`[lower, upper]` position limits."""
    start: Offset | None = None
    """Initial position, within the limits."""
    stiffness: NonNegative | None = None
    """Stiffness in N m/rad or N/m of a spring toward zero. A spring makes a leg's joint passive."""
    damping: NonNegative | None = None
    """Damping in N m s/rad or N s/m."""
    follows: str | None = None
    """The joint that this one is geared to. `""` removes a coupling."""
    ratio: Annotated[float, Field(ge=-100, le=100)] | None = None
    """This joint's motion per unit motion of the joint that it follows. Default: the model's, else 1."""
    wheel: WheelDesign | None = None
    """Geometry of this wheel alone."""
    motor: MotorDesign | None = None
    """Settings of this motor alone."""

    @model_validator(mode="after")
    def _check_limits(self) -> "JointDesign":
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError(f"limits must be [lower, upper] with lower < upper, not {list(self.limits)}")
        return self


class CommonDesign(Settings):
    """The keys that every kind of rover takes."""

    version: Literal[1] | None = None
    """Version of the rover file format. Default: 1."""
    name: str | None = None
    """The rover's display name. Default: the model's or layout's."""
    model: str | None = None
    """A URDF, xacro, SDF or MJCF file, a rover TOML file to override, or a bundled rover: `rocker-bogie`, `yutu`,
    `lru`, `lru-arm`, `polar-scout` or `tumbleweed`. Default: `"rocker-bogie"`, without `layout`.
    """
    layout: Layout | None = None
    """The suspension layout to build. Omitted dimensions are scaled from those given."""
    mass: Annotated[float, Field(ge=0.05, le=2e4)] | None = None
    """Total mass in kg, without `parts` and mounted arms. A model's link masses are scaled to it. Default: the model's,
    or scaled to the rover; 20 for a Tumbleweed.
    """
    cameras: dict[str, CameraSettings] | None = None
    """Cameras, by name."""
    # Each kind of device checks its own keys.
    devices: Annotated[dict[str, dict[str, Any]], Field(max_length=64)] | None = None
    """Other sensors, lamps and grippers, by name."""

    @field_validator("model")
    @classmethod
    def _find_model(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None:
            return None
        names = {fold_key(bundled): bundled for bundled in bundled_rovers()}
        if fold_key(name) in names:
            return names[fold_key(name)]
        if not Path(name).suffix and not (locate(name, info).is_file() or is_model_folder(locate(name, info))):
            raise ValueError(
                unknown_name("rover", name, names.values()) + " (or give a URDF, xacro, SDF, MJCF or TOML file)"
            )
        return existing_model(name, info)

    @field_validator("devices")
    @classmethod
    def _find_devices(cls, devices: dict[str, dict[str, Any]] | None, info: ValidationInfo) -> Any:
        found = {
            name: {fold_key(key): value for key, value in table.items()} for name, table in (devices or {}).items()
        }
        for name, table in found.items():
            if len(table) < len((devices or {})[name]):
                raise ValueError(f"{name}: a key is given twice, in different spellings; keep one")
            if "kind" in table:
                table["kind"] = source_and_name(str(table["kind"]), info)
        return found or None

    @field_serializer("cameras")
    def _only_given_keys(self, cameras: dict[str, CameraSettings] | None) -> dict[str, Any] | None:
        """Serialise only the keys that were set, so that a camera's defaults do not override the underlying file."""
        return cameras and {name: one.model_dump(mode="json", exclude_unset=True) for name, one in cameras.items()}


class WheeledDesign(Settings):
    """The keys of a rover with wheels."""

    contact: Contact | None = None
    """Wheel-soil model. `soft` is the full model. `bekker` is textbook Bekker-Wong, without slip-sinkage, grousers,
    rebound, moved soil or gravity scaling. `point` is a spring with Bekker's static sinkage, and `rigid` has no
    sinkage; both have friction tan φ. Default: `"soft"`.
    """
    differential: bool | None = None
    """Couple the two main suspension pivots. `true` couples even sprung pivots. Default: where needed to hold the body
    up.
    """
    wheels: WheelDesign | None = None
    """Wheel geometry."""
    suspension: SuspensionDesign | None = None
    """Rockers and bogies."""
    motors: MotorsDesign | None = None
    """Motors, by role."""
    joints: dict[str, JointDesign] | None = None
    """Overrides of single joints, by name."""
    parts: dict[str, PartDesign] | None = None
    """Added solids, by name."""
    markers: Annotated[dict[str, MountedMarker], Field(max_length=64)] | None = None
    """Fiducial markers, by name."""
    arms: Annotated[dict[str, ArmDesign], Field(max_length=8)] | None = None
    """Manipulator arms, by name."""
    carrier: CarrierDesign | None = None
    """A payload tray."""
    power: PowerDesign | None = None
    """Battery, loads and solar panels. Default: unlimited energy."""
    thermal: NodeTables | None = None
    """Thermal nodes, by name. They need `power`."""

    # For a layout.
    wheelbase: Length | None = None
    """Layout only: distance between the outer axles in m. Default: scaled; 1.2 at 140 kg."""
    track: Length | None = None
    """Layout only: distance between left and right wheel centres in m. Default: scaled; 1 at 140 kg."""
    clearance: Length | None = None
    """Layout only: ground clearance in m. Default: 2 wheel radii, at most 0.4 × `track`."""
    steering: Literal["corners", "front", "all", "skid", "none"] | None = None
    """Layout only: which wheels steer. `none` means `skid`. Default: `"corners"`."""
    body: BodyDesign | None = None
    """Layout only: the chassis."""
    mast: MastDesign | None = None
    """Layout only: the pan-tilt mast."""

    # For a model file.
    up: Direction | None = None
    """Model only: the axis that points up. Default: detected."""
    forward: Direction | None = None
    """Model only: the axis that points forward. Default: detected."""
    scale: Annotated[float, Field(ge=1e-4, le=1e3)] | None = None
    """Model only: metres per unit. Default: 1; 0.001 if the rover spans over 30 units."""
    gltf_up: Literal["y", "z"] | None = None
    """Model only: up axis of glTF meshes. Default: `"y"`."""
    ignore: tuple[str, ...] | None = None
    """Model only: links to leave out, with all their descendants."""
    args: dict[str, str | bool | int | float] | None = None
    """Model only: xacro arguments by name, for `$(arg NAME)`."""
    packages: dict[str, str] | None = None
    """Model only: package folders by name, for `$(find NAME)`, `package://NAME` and `model://NAME`."""
    controllers: str | None = None
    """Model only: the YAML file of `ros2_control` controllers. Default: the one that the model names."""

    @field_validator("controllers")
    @classmethod
    def _find_controllers(cls, name: str | None, info: ValidationInfo) -> str | None:
        return name and existing_file(name, info)

    _find_packages = field_validator("packages")(package_folders)


class RoverDesign(KindDesign, WheeledDesign, CommonDesign):
    """A rover's TOML file: either a `layout` and some figures, or a `model` file and overrides of what it says."""


class RoverSettings(KindStart, RoverDesign):
    """A rover, read from a `model` file or built from a `layout`. A rover TOML file takes the same keys without the
    `rover.` prefix, and the scenario overrides it. The keys from `contact` to `controllers` are for wheeled rovers.
    Positions on a rover are along the chassis axes: x forward, y left, z up. A `link` is any link's name, or `chassis`
    (its centre of mass), `nose` (its front) or `head` (the mast's).
    """

    position: Point = (0.0, 0.0)
    """Scenario only: starting `[x, y]` of the chassis's centre of mass in m."""
    heading_deg: Annotated[float, Field(ge=-1e4, le=1e4)] = 0.0
    """Scenario only: starting heading, anticlockwise from x."""

    @model_validator(mode="before")
    @classmethod
    def _default_model(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        given = {key: value for key, value in table.items() if value is not None}
        return (
            given if {"model", "layout"} & {fold_key(str(key)) for key in given} else given | {"model": "rocker-bogie"}
        )


def bundled_rovers() -> list[str]:
    """The names of the rovers that come with Grouser."""
    return sorted(file.stem for file in BUNDLED.glob("*.toml"))
