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
    """`[arms.NAME]`: an arm in a file of its own, or the name and the end of one that the rover has."""

    model: str | None = None
    link: str | None = None  # that it is mounted on
    position: tuple[Offset, Offset, Offset] | None = None  # of its file's origin, from that link's
    rotation_deg: tuple[Angle, Angle, Angle] | None = None  # roll, pitch, yaw
    scale: Annotated[float, Field(ge=1e-4, le=1e3)] | None = None  # metres per unit of its file
    mass: Annotated[float, Field(ge=0.05, le=2e4)] | None = None  # on top of the rover's
    tip: str | None = None  # the link or the frame at its end
    ignore: tuple[str, ...] | None = None  # links of its file to leave out, with all that they carry
    gltf_up: Literal["y", "z"] | None = None
    args: dict[str, str | bool | int | float] | None = None
    packages: dict[str, str] | None = None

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
    arm: str = ""  # the arm at whose end it is, unless `link` says; by default the first
    mass: Annotated[float, Field(ge=0.005, le=500)] | None = None
    #: N with which each finger presses, or with which a dock holds.
    force: Annotated[float, Field(ge=0.1, le=1e6)] | None = None
    camera: str = ""  # the name of a wrist camera to put beside it

    opening: Annotated[float, Field(ge=0.01, le=2)] | None = None  # the widest gap between the fingers
    finger_length: Annotated[float, Field(ge=0.01, le=2)] | None = None
    friction: Annotated[float, Field(ge=0.01, le=2)] | None = None  # of the fingers' pads

    capture: Annotated[float, Field(ge=0.001, le=0.5)] | None = None  # the offset within which a dock latches
    capture_deg: Annotated[float, Field(ge=0.1, le=45)] | None = None


class CarrierDesign(Settings):
    """`[carrier]`: a level tray with a rim, fixed to the chassis."""

    position: tuple[Offset, Offset, Offset] | None = None  # of its floor's middle; by default on top of the chassis
    size: tuple[Side, Side] | None = None  # inside the rim
    rim: Annotated[float, Field(ge=0.005, le=2)] | None = None  # its height
    hold: Annotated[float, Field(ge=0, le=1e5)] | None = None  # N with which its floor clings to an object
    mass: Annotated[float, Field(ge=0, le=1e4)] | None = None
