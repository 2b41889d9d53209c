import pytest
import tomli_w

from grouser.support.errors import InputError
from grouser.world.soil import SOIL_NAMES, load_soil


@pytest.mark.parametrize("name", SOIL_NAMES)
def test_every_named_soil_bears_a_wheel_in_any_spelling(name):
    assert load_soil(name.upper().replace("-", " ")).modulus(0.1) > 0


def test_a_file_and_a_table_give_the_same_soil(tmp_path):
    soil = load_soil({"base": "dry-sand", "cohesion": 500})
    (tmp_path / "mine.toml").write_text(tomli_w.dumps(soil.model_dump(mode="json", exclude_none=True)))
    assert load_soil(str(tmp_path / "mine.toml")) == soil
    assert (soil.cohesion, soil.kphi) == (500, load_soil("dry-sand").kphi)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("lunar", "did you mean 'lunar-"),
        ({"kc": 1.4, "kphi": 820}, "kphi = 820 looks like kN.*820000"),
        ({"kc": 1.4}, "kc = 1.4 looks like kN"),
        ({"cohesion": 0.17}, "looks like kPa; in Pa it is 170"),
        ({"friction_angle_deg": 0.61}, "radians"),
        ({"shear_deformation_modulus": 1.8}, "cm or mm"),
        ({"n": float("nan")}, "n: must be"),
        ({"cohesoin": 100}, "did you mean 'cohesion'"),
    ],
)
def test_a_bad_soil_names_the_cause(choice, cause):
    with pytest.raises(InputError, match=cause):
        load_soil(choice)


def test_a_negative_kc_is_refused_under_too_narrow_a_wheel():
    with pytest.raises(InputError, match=r"over 0\.0123 m wide"):
        load_soil("kls-1").modulus(0.01)


def test_a_soil_that_says_where_it_was_measured_scales_its_frictional_modulus_alone():
    earth = load_soil("grc-3")
    moon = earth.at_gravity(1.62)
    assert moon.kphi == pytest.approx(earth.kphi * 1.62 / 9.81) and moon.at_gravity(9.81).kphi == pytest.approx(
        earth.kphi
    )
    assert (moon.kc, moon.cohesion, moon.n) == (earth.kc, earth.cohesion, earth.n)
    assert load_soil("kls-1").at_gravity(1.62).modulus(0.05) > 0  # its kc is negative
    for silent in (load_soil("lunar-nominal"), load_soil(earth.model_dump(exclude={"gravity"}))):
        assert silent.at_gravity(3.71) == silent


def test_the_constants_of_version_1_keep_their_ratio_to_the_defaults():
    old = load_soil({"version": 1, "soft": {"bearing": 1.93, "digging": 2 * 1.39, "refill": 1.0}})
    default = load_soil("lunar-nominal").soft
    assert old.version == 2 and old.soft == default.model_copy(update={"digging": 2 * default.digging})
    with pytest.raises(InputError, match="digging"):
        load_soil({"version": 1, "soft": {"digging": -1}})
