import pytest

from grouser.cli.ros_options import fold_ros_args


@pytest.mark.parametrize(
    ("line", "folded"),
    [
        ("serve x --ros2", "serve x --ros2"),
        ("x --ros-args", "x @--ros-args"),
        ("x --ros-args -r a:=b --ros-args -p c:=1", "x @--ros-args @-r @a:=b @--ros-args @-p @c:=1"),
        ("x --ros-args -r a:=b -- --lockstep", "x @--ros-args @-r @a:=b --lockstep"),
        ("x --ros-args -r a:=b --", "x @--ros-args @-r @a:=b"),
        ("x --ros-args -r a:=b -- stack --ros-args -p c:=1", "x @--ros-args @-r @a:=b -- stack --ros-args -p c:=1"),
        ("x --ros-args -r a:=b -- -- stack", "x @--ros-args @-r @a:=b -- stack"),
        ("x -- stack --ros-args -r a:=b", "x -- stack --ros-args -r a:=b"),
    ],
)
def test_ros_arguments_end_where_ros_ends_them_and_a_command_keeps_its_own(line, folded):
    assert fold_ros_args(line.split()) == folded.replace("@", "--ros-args=").split()
