"""Soils: Bekker's pressure-sinkage figures and Janosi and Hanamoto's shear figures, in SI units."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import NonNegative, Positive, Settings, existing_file, fold_key, merge, validate
from grouser.support.tomlfile import read_toml
from grouser.world.planets import PLANETS

DEFAULT_SOIL = "lunar-nominal"
_FLATTEST_HEAP_DEG = 15.0
Albedo = Annotated[float, Field(ge=0.001, le=1)]


class SoftConstants(Settings):
    """Dimensionless constants of the `soft` contact model. The defaults are one set for all soils, fitted to measured
    wheel tests.
    """

    bearing: Annotated[float, Field(ge=0.1, le=20)] = 3.87
    """Pressure under a rim, relative to a plate's at the same depth."""
    rebound: Annotated[float, Field(ge=0, le=0.6)] = 0.2
    """Fraction of the compaction that springs back. Its default is held fixed in the fit."""
    shear_length: Annotated[float, Field(ge=0.001, le=2)] = 0.066
    """Fraction of the contact length that enters the effective shear deformation modulus."""
    shear_strength: Annotated[float, Field(ge=0.1, le=2)] = 0.827
    """Shear strength under a rough rim, relative to a shear test's."""
    overburden: Annotated[float, Field(ge=0, le=5)] = 0.26
    """Factor on the shear strength that comes from the soil's own weight."""
    rim_friction: Annotated[float, Field(ge=0.1, le=1)] = 0.733
    """A smooth rim's friction, relative to a rough rim's."""
    grouser_reach: Annotated[float, Field(ge=0, le=1)] = 0.853
    """Fraction of the grouser height at which the soil shears."""
    digging: Annotated[float, Field(ge=0, le=20)] = 0.141
    """Rate at which a smooth rim digs in as it slips."""
    grouser_digging: Annotated[float, Field(ge=0, le=20)] = 0.295
    """Additional digging rate due to grousers."""
    backflow: Annotated[float, Field(ge=0.001, le=10)] = 0.21
    """Pit depth, in wheel radii, at which half the dug soil falls back."""
    refill: Annotated[float, Field(ge=0, le=1)] = 1.0
    """Fraction of the dug soil that supports the rim behind the axle."""
    ploughing: Annotated[float, Field(ge=0, le=20)] = 0.732
    """Rate at which a wheel sinks as it skids or slides sideways."""
    renewal: Annotated[float, Field(ge=0.1, le=50)] = 4.68
    """Travel needed to leave a pit, in units of √(sinkage × radius)."""
    side_wedge: Annotated[float, Field(ge=0, le=20)] = 2.01
    """Factor on Rankine's passive thrust of the soil beside the wheel."""
    side_heap: Annotated[float, Field(ge=0, le=20)] = 0.605
    """Factor on Rankine's passive thrust of the heap pushed sideways."""
    front_heap: Annotated[float, Field(ge=0, le=20)] = 0.964
    """Factor on Rankine's passive thrust of the heap pushed ahead."""


#: The defaults of version 1, in which wheels moved no soil.
_CONSTANTS_IN_VERSION_1 = {"bearing": 1.93, "rebound": 0.16, "shear_length": 0.084, "rim_friction": 0.65}
_CONSTANTS_IN_VERSION_1 |= {"grouser_reach": 0.21, "digging": 1.39, "grouser_digging": 0.84, "refill": 0.82}
_CONSTANTS_IN_VERSION_1 |= {"ploughing": 1.29, "side_wedge": 2.03}


def _upgraded_constant(name: str, value: Any) -> Any:
    """A constant that was so many times its default in version 1 is as many times today's, within its range."""
    old = _CONSTANTS_IN_VERSION_1.get(name)
    if old is None or not isinstance(value, int | float):
        return value
    field = SoftConstants.model_fields[name]
    least, most = field.metadata[0].ge, field.metadata[1].le
    return min(max(field.default * (value / old), least), most) if least <= value <= most else value


def in_version_1(table: Mapping[str, Any]) -> dict[str, Any]:
    """A soil's table as version 1 would have written it."""
    soft = {
        name: float(f"{table['soft'][name] / SoftConstants.model_fields[name].default * old:.10g}")
        for name, old in _CONSTANTS_IN_VERSION_1.items()
    }
    return dict(table) | {"version": 1, "soft": soft, "gravity": None, "repose_angle_deg": None}


class Soil(Settings):
    """A soil file, or a soil table in a scenario. A plate of width b at depth z meets Bekker's pressure p = (kc / b +
    kphi) zⁿ, and shear displacement j gives Janosi and Hanamoto's stress (c + p tan φ)(1 − exp(−j / K)). A table,
    unlike a file, takes missing keys from the soil named by its `base` key (`"lunar-nominal"` by default). Values that
    look like kN, kPa or cm are refused.
    """

    version: Literal[2] = 2
    """Version of the file format. Version 1's `soft` constants are rescaled by the ratio of today's defaults to its
    own.
    """
    n: Annotated[float, Field(ge=0.2, le=2.5)]
    """Sinkage exponent."""
    kc: Annotated[float, Field(ge=-1e9, le=1e9)]
    """Cohesive modulus in N/m^(n+1)."""
    kphi: Annotated[float, Field(ge=0, le=1e11)]
    """Frictional modulus in N/m^(n+2)."""
    cohesion: Annotated[NonNegative, Field(le=1e6)]
    """Cohesion c in Pa."""
    friction_angle_deg: Annotated[float, Field(ge=0, le=60)]
    """Internal friction angle φ."""
    shear_deformation_modulus: Positive
    """Shear deformation modulus K in m."""
    density: Annotated[float, Field(ge=100, le=5000)] = 1600.0
    """Bulk density in kg/m³, which sets the weight of heaps."""
    repose_angle_deg: Annotated[float, Field(ge=_FLATTEST_HEAP_DEG, le=80)] | None = None
    """Steepest slope of moved soil. Default: the friction angle, at least 15; an assumed 45 for `sandy-loam` and
    `clay`.
    """
    gravity: Annotated[float, Field(ge=0.01, le=30)] | None = None
    """Gravity in m/s² at which the soil was measured. The `soft` contact scales `kphi`, and a negative `kc`, from this
    to the planet's. Default: no scaling; 9.81 for bundled soils other than `lunar-*`.
    """
    soft: SoftConstants = SoftConstants()
    """Constants of the `soft` contact model."""
    color: tuple[Albedo, Albedo, Albedo] | None = None
    """Colour in camera images. Default: that of the most similar bundled soil."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, table: Any) -> Any:
        given = {fold_key(str(key)): key for key in table} if isinstance(table, Mapping) else {}
        if "version" not in given or table[given["version"]] != 1:
            return table
        table = dict(table) | {given["version"]: 2}
        if "soft" in given and isinstance(soft := table[given["soft"]], Mapping):
            table[given["soft"]] = {key: _upgraded_constant(fold_key(str(key)), value) for key, value in soft.items()}
        return table

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        """The literature prints kN, kPa and cm. Copied as they stand, its figures make a soil like water."""
        faults = []
        if self.kphi + self.kc / 0.1 < 20_000 and self.kphi < 20_000:
            faults.append(f"kphi = {self.kphi:g} looks like kN/m^(n+2); in SI it is {self.kphi * 1e3:g}")
        if 0 < abs(self.kc) < 30:
            faults.append(f"kc = {self.kc:g} looks like kN/m^(n+1); in SI it is {self.kc * 1e3:g}")
        if 0 < self.cohesion < 10:
            faults.append(f"cohesion = {self.cohesion:g} looks like kPa; in Pa it is {self.cohesion * 1e3:g}")
        if 0 < self.friction_angle_deg < 1.1:
            faults.append(f"friction_angle_deg = {self.friction_angle_deg:g} looks like radians; give degrees")
        if self.shear_deformation_modulus > 0.25:
            faults.append(f"shear_deformation_modulus = {self.shear_deformation_modulus:g} looks like cm or mm; give m")
        if faults:
            raise ValueError(". ".join(faults))
        return self

    @property
    def repose_deg(self) -> float:
        return self.repose_angle_deg or max(self.friction_angle_deg, _FLATTEST_HEAP_DEG)

    def at_gravity(self, gravity: float) -> Self:
        """The figures that the same soil would show at another gravity, if it says where it was measured.

        The frictional modulus kphi comes from the soil's own weight, and scales with it. The cohesive terms do not.
        A negative kc is no cohesion but a fit's correction of kphi for narrow plates, and scales with kphi.
        """
        if self.gravity is None:
            return self
        ratio = gravity / self.gravity
        kc = self.kc * (ratio if self.kc < 0 else 1.0)
        return self.model_copy(update={"kphi": ratio * self.kphi, "kc": kc, "gravity": gravity})

    def modulus(self, width: float) -> float:
        """kc / b + kphi under a wheel of that width."""
        modulus = self.kc / width + self.kphi
        if modulus <= 0:
            raise InputError(
                f"soil: kc / width + kphi is not positive for a wheel {width:g} m wide: this soil's figures were "
                f"fitted to wider plates. Use a wheel over {-self.kc / max(self.kphi, 1):.3g} m wide, or another kc"
            )
        return modulus


# n, kc, kphi, cohesion, friction angle, K. docs/reference/soils.md has the sources.
# K = 0.02 m is assumed where none is published.
_FIGURES = {
    "lunar-nominal": (1.0, 1.4e3, 820e3, 170, 35.0, 0.018),  # Lunar Sourcebook, table 9.14
    "lunar-lrv": (1.0, 3.5e3, 810e3, 170, 35.0, 0.010),  # Apollo 17 Preliminary Science Report, model B
    "grc-1": (1.23, 0.0, 4332e3, 500, 33.7, 0.024),  # Oravec et al., loose
    "grc-3": (1.0, 23.2e3, 606.7e3, 130, 36.7, 0.0235),  # Oravec et al. 2020, loose
    "mars-m90": (1.3, 572.1e3, 4915.3e3, 270, 32.0, 0.0254),  # Oravec et al. 2020
    "mars-mojave": (1.4, 846e3, 6708e3, 600, 35.0, 0.0006),  # Agarwal et al. 2019
    "tohoku": (1.0, 1.37e3, 814e3, 800, 37.2, 0.036),  # Ishigami et al. 2007
    "toyoura": (1.703, 0.0, 1203.5e3, 0, 38.0, 0.07),  # Ishigami et al. 2009
    "hit": (1.1, 15.6e3, 2407.4e3, 250, 31.9, 0.0114),  # Ding et al. 2011
    "kls-1": (1.2594, -44.06e3, 3581.8e3, 1716, 40.6, 0.02),  # Lim et al. 2021; K assumed
    "cmu-sand": (1.46, 0.0, 8000e3, 1000, 29.0, 0.021),  # Pavlov
    "dry-sand": (1.1, 0.99e3, 1528.4e3, 1040, 28.0, 0.02),  # Wong, Theory of Ground Vehicles; K assumed
    "sandy-loam": (0.7, 5.27e3, 1515e3, 1720, 29.0, 0.02),  # the same, 15 % water
    "clay": (0.5, 13.19e3, 692.2e3, 4140, 13.0, 0.02),  # the same, 38 % water
}
# The lunar soils describe the Moon itself, and are not scaled. The moist soils' angles of repose are assumed.
_MORE_FIGURES = {name: {} if name.startswith("lunar") else {"gravity": PLANETS["earth"].gravity} for name in _FIGURES}
_MORE_FIGURES["sandy-loam"]["repose_angle_deg"] = _MORE_FIGURES["clay"]["repose_angle_deg"] = 45.0
FIGURE_NAMES = ("n", "kc", "kphi", "cohesion", "friction_angle_deg", "shear_deformation_modulus")
SOIL_NAMES = tuple(_FIGURES)


def bears_like_default(soil: Soil) -> bool:
    """Whether a soil has the default soil's pressure-sinkage figures."""
    return (soil.n, soil.kc, soil.kphi) == _FIGURES[DEFAULT_SOIL][:3]


def _figures(choice: Any, info: ValidationInfo) -> Any:
    """Expand a name, a file, or a table that changes some figures of its `base`, into all six figures."""
    if isinstance(choice, Mapping):
        table = {fold_key(key): value for key, value in choice.items()}
        return merge(_figures(str(table.pop("base", DEFAULT_SOIL)), info), table)
    if not isinstance(choice, str):
        return choice
    for name, figures in _FIGURES.items():
        if fold_key(name) == fold_key(choice):
            return dict(zip(FIGURE_NAMES, figures, strict=True)) | _MORE_FIGURES[name]
    if not choice.lower().endswith(".toml"):
        raise ValueError(unknown_name("soil", choice, SOIL_NAMES))
    path = Path(existing_file(choice, info))
    return validate(Soil, read_toml(path), str(path)).model_dump()


#: A soil as users give it: a name, a TOML file or a table.
SoilChoice = Annotated[Soil, BeforeValidator(_figures)]


class _Chosen(Settings):
    soil: SoilChoice


def load_soil(choice: str | Mapping[str, Any] | Soil) -> Soil:
    """The soil that a name, a TOML file or a table of figures stands for."""
    return validate(_Chosen, {"soil": choice}, "--soil").soil
