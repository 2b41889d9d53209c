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
Albedo = Annotated[float, Field(ge=0, le=1)]
Color = tuple[Albedo, Albedo, Albedo]
Gains = tuple[NonNegative, NonNegative, NonNegative]
Direction = Literal["x", "y", "z", "-x", "-y", "-z"]
Layout = Literal["rocker-bogie", "two-bogies", "triple-bogie", "two-rockers", "rigid", KindName]


class WheelDesign(Settings):
    """`[wheels]`: figures for all the wheels."""

    radius: Annotated[float, Field(ge=0.01, le=3)] | None = None  # of the rim, without grousers
    width: Annotated[float, Field(ge=0.002, le=3)] | None = None
    grouser_height: Annotated[float, Field(ge=0, le=0.5)] | None = None
    grouser_count: Annotated[int, Field(ge=0, le=200)] | None = None
    stiffness: Annotated[float, Field(ge=10, le=1e12)] | None = None  # radial, in N/m; without it a wheel is rigid
    count: Literal[4, 6, 8] | None = None  # only the rigid layout has a choice


class MotorDesign(Settings):
    """A motor's figures, at the joint. `description.Motor` gives their meaning."""

    max_torque: Positive | None = None
    max_speed: Positive | None = None
    rotor_inertia: NonNegative | None = None
    friction: NonNegative | None = None
    voltage: Positive | None = None
    speed_gains: Gains | None = None
    position_gains: Gains | None = None


class MotorsDesign(Settings):
    """`[motors.ROLE]`: figures for all the motors that have one job."""

    wheel: MotorDesign | None = None
    steering: MotorDesign | None = None
    suspension: MotorDesign | None = None
    mast: MotorDesign | None = None
    held: MotorDesign | None = None


class SuspensionDesign(Settings):
    """`[suspension]`: figures for all the rockers and bogies."""

    travel_deg: Annotated[float, Field(gt=0, le=90)] | None = None  # each way
    stiffness: NonNegative | None = None
    damping: NonNegative | None = None
    actuated: bool | None = None  # a motor turns the far end of each spring


class BodyDesign(Settings):
    """`[body]`: the chassis of a rover that is built from a layout."""

    size: tuple[Length, Length, Length] | None = None
    center_of_mass: tuple[Offset, Offset, Offset] | None = None  # from the middle of the box
    color: Color | None = None
    solar_wings: bool | None = None
    antenna: bool | None = None


class MastDesign(Settings):
    """`[mast]`: the pan-tilt mast of a rover that is built from a layout."""

    height: Annotated[float, Field(ge=0, le=20)] | None = None  # of the head above the ground; 0 for no mast
    tilt_deg: Annotated[float, Field(ge=-60, le=80)] | None = None  # below the horizontal, when a run begins


class PartDesign(Settings):
    """`[parts.NAME]`: a solid fixed to a link, such as an instrument or ballast."""

    shape: Literal["box", "cylinder", "sphere"] | None = None
    size: tuple[Length, Length, Length] | None = None  # the box that holds it; a cylinder stands along z
    link: str | None = None
    position: tuple[Offset, Offset, Offset] | None = None  # from the link's origin, along the chassis's axes
    rotation_deg: tuple[Angle, Angle, Angle] | None = None  # roll, pitch, yaw
    mass: Annotated[float, Field(ge=0, le=1e4)] | None = None  # on top of the rover's `mass`
    color: Color | None = None
    collides: bool | None = None


class JointDesign(Settings):
    """`[joints.NAME]`: overrides for one joint. Positions are in radians, or metres for a slide, as in URDF."""

    role: Role | Literal["fixed"] | None = None
    limits: tuple[Offset, Offset] | None = None
    start: Offset | None = None
    stiffness: NonNegative | None = None
    damping: NonNegative | None = None
    follows: str | None = None  # the joint that this one is geared to; "" cuts a coupling
    ratio: Annotated[float, Field(ge=-100, le=100)] | None = None
    wheel: WheelDesign | None = None
    motor: MotorDesign | None = None

    @model_validator(mode="after")
    def _check_limits(self) -> "JointDesign":
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError(f"limits must be [lower, upper] with lower < upper, not {list(self.limits)}")
        return self


class CommonDesign(Settings):
    """The keys that every kind of rover takes."""

    version: Literal[1] | None = None
    name: str | None = None
    model: str | None = None
    layout: Layout | None = None
    mass: Annotated[float, Field(ge=0.05, le=2e4)] | None = None
    cameras: dict[str, CameraSettings] | None = None  # here, a position is measured from the camera's link
    devices: Annotated[dict[str, dict[str, Any]], Field(max_length=64)] | None = None  # each kind checks its own keys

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
    differential: bool | None = None
    wheels: WheelDesign | None = None
    suspension: SuspensionDesign | None = None
    motors: MotorsDesign | None = None
    joints: dict[str, JointDesign] | None = None
    parts: dict[str, PartDesign] | None = None
    markers: Annotated[dict[str, MountedMarker], Field(max_length=64)] | None = None
    arms: Annotated[dict[str, ArmDesign], Field(max_length=8)] | None = None
    carrier: CarrierDesign | None = None
    power: PowerDesign | None = None
    thermal: NodeTables | None = None

    # For a layout.
    wheelbase: Length | None = None
    track: Length | None = None
    clearance: Length | None = None
    steering: Literal["corners", "front", "all", "skid", "none"] | None = None
    body: BodyDesign | None = None
    mast: MastDesign | None = None

    # For a model file.
    up: Direction | None = None
    forward: Direction | None = None
    scale: Annotated[float, Field(ge=1e-4, le=1e3)] | None = None  # metres per unit of the file
    gltf_up: Literal["y", "z"] | None = None  # the axis of a glTF mesh that is the link's z
    ignore: tuple[str, ...] | None = None  # links to leave out, with all that they carry
    args: dict[str, str | bool | int | float] | None = None  # for $(arg NAME)
    packages: dict[str, str] | None = None  # folders, for $(find NAME) and package://NAME
    controllers: str | None = None  # the YAML file of its ros2_control controllers

    @field_validator("controllers")
    @classmethod
    def _find_controllers(cls, name: str | None, info: ValidationInfo) -> str | None:
        return name and existing_file(name, info)

    _find_packages = field_validator("packages")(package_folders)


class RoverDesign(KindDesign, WheeledDesign, CommonDesign):
    """A rover's TOML file: either a `layout` and some figures, or a `model` file and overrides of what it says."""


class RoverSettings(KindStart, RoverDesign):
    """A scenario's `[rover]` table. With neither a `model` nor a `layout`, it is the bundled rocker-bogie."""

    position: Point = (0.0, 0.0)
    heading_deg: Annotated[float, Field(ge=-1e4, le=1e4)] = 0.0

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
