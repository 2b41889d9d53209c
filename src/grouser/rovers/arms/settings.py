"""The tables of a rover's arms, grippers and carrier."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from grouser.rovers.importing import existing_model, is_model_folder, package_folders
from grouser.support.errors import unknown_name
from grouser.support.settings import Settings, fold_key, locate

BUNDLED_ARMS = Path(__file__).parents[1] / "bundled" / "arms"

Offset = Annotated[float, Field(ge=-20, le=20)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Side = Annotated[float, Field(ge=0.02, le=10)]


class ArmDesign(Settings):
    """Mounts an arm from its own file. With only `tip`, it names an arm or joint chain that the rover already has."""

    model: str | None = None
    """A URDF, xacro, SDF or MJCF file, or the bundled `"six-joint"`."""
    link: str | None = None
    """Parent link. If the file's root has no shapes and shares a rover link's name, that link is the default. Default:
    `"chassis"`.
    """
    position: tuple[Offset, Offset, Offset] | None = None
    """Position in m of the file's origin from the link's. Default: `[0, 0, 0]`; on top of the chassis without `link`.
    """
    rotation_deg: tuple[Angle, Angle, Angle] | None = None
    """`[roll, pitch, yaw]` of the mount. Default: `[0, 0, 0]`."""
    scale: Annotated[float, Field(ge=1e-4, le=1e3)] | None = None
    """Metres per unit of the file. Default: as for a rover's model."""
    mass: Annotated[float, Field(ge=0.05, le=2e4)] | None = None
    """Mass in kg, added to the rover's `mass`. Default: the file's."""
    tip: str | None = None
    """The last link, or a frame on it that becomes the tool flange. Default: detected."""
    ignore: tuple[str, ...] | None = None
    """Links to leave out, with all their descendants."""
    gltf_up: Literal["y", "z"] | None = None
    """Up axis of glTF meshes. Default: `"y"`."""
    args: dict[str, str | bool | int | float] | None = None
    """Xacro arguments by name, in addition to the rover's."""
    packages: dict[str, str] | None = None
    """Package folders by name, in addition to the rover's."""

    _find_packages = field_validator("packages")(package_folders)

    @field_validator("model")
    @classmethod
    def _find_model(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None:
            return None
        names = {fold_key(file.stem): file.stem for file in BUNDLED_ARMS.glob("*.urdf")}
        if fold_key(name) in names:
            return names[fold_key(name)]
        if not Path(name).suffix and not is_model_folder(locate(name, info)):
            raise ValueError(unknown_name("arm", name, names.values()) + " (or give a URDF, xacro, SDF or MJCF file)")
        return existing_model(name, info)

    @property
    def file(self) -> Path:
        assert self.model
        bundled = BUNDLED_ARMS / f"{self.model}.urdf"
        return bundled if self.model == bundled.stem and bundled.is_file() else Path(self.model)


class GripperDesign(Settings):
    """The keys of a device with `kind = "gripper"`, beyond those of every device. All defaults are assumed."""

    type: Literal["fingers", "dock"] = "fingers"
    """Two parallel `fingers`, or a `dock` that latches to an object's `port`."""
    arm: str = ""
    """The arm that carries it. Default: the first."""
    mass: Annotated[float, Field(ge=0.005, le=500)] | None = None
    """Mass in kg. Default: 6 % of the arm's."""
    force: Annotated[float, Field(ge=0.1, le=1e6)] | None = None
    """Force in N with which each finger presses, or a dock holds. Default: 10 times its weight on Earth; 100 times for
    a dock.
    """
    camera: str = ""
    """Adds a colour wrist camera with this name."""

    opening: Annotated[float, Field(ge=0.01, le=2)] | None = None
    """Widest gap between the fingers in m. Default: 15 % of the arm's reach, at most 0.25."""
    finger_length: Annotated[float, Field(ge=0.01, le=2)] | None = None
    """Finger length in m. Default: 0.6 × `opening`."""
    friction: Annotated[float, Field(ge=0.01, le=2)] | None = None
    """Friction coefficient of the finger pads. Default: 0.8."""

    capture: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
    """Largest offset in m at which a dock latches. Default: 0.015."""
    capture_deg: Annotated[float, Field(ge=0.1, le=45)] | None = None
    """Largest misalignment at which a dock latches. Default: 10."""


class CarrierDesign(Settings):
    """A level tray with a rim, fixed to the chassis."""

    position: tuple[Offset, Offset, Offset] | None = None
    """Position of the floor's centre in m. Default: above the chassis's highest point."""
    size: tuple[Side, Side] | None = None
    """`[length, width]` inside the rim in m. Required."""
    rim: Annotated[float, Field(ge=0.005, le=2)] | None = None
    """Rim height in m. Default: a tenth of the shorter side."""
    hold: Annotated[float, Field(ge=0, le=1e5)] | None = None
    """Force in N with which the floor holds on to an object. Default: 0."""
    mass: Annotated[float, Field(ge=0, le=1e4)] | None = None
    """Mass in kg. Default: 0."""
