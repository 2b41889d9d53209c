"""Builds `tf2_msgs/TFMessage` into the ROS environment whose Python runs this. Every ROS has it, but it has no wheel.

ROS's own generators write the sources. They go into one library, under each name that ROS looks for.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PREFIX = Path(sys.prefix)
os.environ["AMENT_PREFIX_PATH"] = sys.prefix

from rosidl_generator_c.cli import GenerateC  # noqa: E402
from rosidl_generator_py.cli import GeneratePython  # noqa: E402
from rosidl_typesupport_c.cli import GenerateCTypesupport  # noqa: E402
from rosidl_typesupport_fastrtps_c.cli import GenerateFastRTPSCTypesupport  # noqa: E402
from rosidl_typesupport_introspection_c.cli import GenerateIntrospectionCTypesupport  # noqa: E402

IDL = """#include "geometry_msgs/msg/TransformStamped.idl"
module tf2_msgs { module msg { struct TFMessage { sequence<geometry_msgs::msg::TransformStamped> transforms; }; }; };
"""
SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
PACKAGE = Path(sysconfig.get_path("platlib"), "tf2_msgs")
MODULE = PACKAGE / "tf2_msgs_s__rosidl_typesupport_c.so"


def generate(folder):
    (folder / "msg").mkdir()
    (folder / "msg/TFMessage.idl").write_text(IDL)
    idl = [f"{folder}:msg/TFMessage.idl"]
    used = [str(PREFIX / "share" / name) for name in ("geometry_msgs", "std_msgs", "builtin_interfaces")]
    generators = {
        "plain": GenerateC("c"),
        "dispatch": GenerateCTypesupport("c", typesupport_implementations=SUPPORTS),
        "fastrtps": GenerateFastRTPSCTypesupport("fastrtps_c"),
        "introspection": GenerateIntrospectionCTypesupport("introspection_c"),
    }
    for name, generator in generators.items():
        generator.generate("tf2_msgs", idl, used, folder / name / "tf2_msgs")
    GeneratePython("py", typesupport_implementations=["rosidl_typesupport_c"]).generate("tf2_msgs", idl, used, PACKAGE)
    return [folder / name for name in generators]


def build(folders):
    sources = [path for folder in (*folders, PACKAGE) for path in folder.rglob("*") if path.suffix in (".c", ".cpp")]
    includes = [*folders, PREFIX / "include", *(PREFIX / "include").iterdir(), sysconfig.get_path("include")]
    includes += PACKAGE.parent.glob("numpy/_core/include")
    kinds = ["rosidl_generator_c", "rosidl_generator_py", *SUPPORTS]
    libraries = [*(f"geometry_msgs__{kind}" for kind in kinds), "rosidl_typesupport_c", "stdc++"]
    flags = [*(f"-I{path}" for path in includes), f"-L{PREFIX}/lib", *(f"-l{name}" for name in libraries)]
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", "-o", MODULE, *sources, *flags], check=True)
    for support in SUPPORTS:
        (PREFIX / f"lib/libtf2_msgs__{support}.so").symlink_to(MODULE)


with tempfile.TemporaryDirectory() as scratch:
    build(generate(Path(scratch)))
