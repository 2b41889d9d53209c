"""Real models, unedited. The expected figures are those that come with the field data."""

import pytest

from ..models import load, noted

FILES = {
    "leo": "leo/leo_description/urdf/leo_sim.urdf.xacro",
    "curio": "sawppy_curio/curio_description/urdf/curio.urdf.xacro",
    "osr": "jpl_osr/ROS/osr_gazebo/urdf/osr.urdf.xacro",
    "sherpa": "sherpa_tt/data/planner/sherpa_tt.urdf",
}


@pytest.mark.parametrize(
    ("name", "mass", "wheels", "radius", "steered", "differential", "repair"),
    [
        ("leo", 5.4955, 4, 0.0625, 0, True, "Dummy root"),
        ("curio", 4.76, 6, 0.06, 4, True, "differential is added"),
        ("osr", 42.0, 6, 0.0818, 4, False, "Missing meshes"),
        ("sherpa", 110.1, 4, 0.22, 4, False, "scenery"),
    ],
)
def test_is_recognised(field_data, name, mass, wheels, radius, steered, differential, repair):
    rover = load(field_data / "rovers" / FILES[name])
    assert rover.mass == pytest.approx(mass, abs=5e-5)  # half the last figure given
    assert [wheel.radius for wheel in rover.wheels] == pytest.approx([radius] * wheels, abs=5e-5)
    assert sum(wheel.steering is not None for wheel in rover.wheels) == steered
    assert rover.differential == differential and noted(rover, repair)


@pytest.mark.parametrize("name", FILES)
def test_drives_five_metres_and_turns_left(field_data, drive, name):
    drive({"model": field_data / "rovers" / FILES[name]}, distance=5.0)


@pytest.mark.parametrize(
    ("name", "named"),
    [("leo", "<clip>"), ("curio", "gazebo_ros_control"), ("osr", "<joint>: <velocity>"), ("sherpa", "effort")],
)
def test_what_is_left_out_is_named_in_few_lines(field_data, name, named):
    rover = load(field_data / "rovers" / FILES[name])
    assert noted(rover, named) and len(rover.assumptions) <= 15 and max(map(len, rover.assumptions)) < 240
