"""Prints, as JSON, the poses that libsdformat gives some files. It runs in an interpreter that has `sdformat`.

A pose is x, y, z and a quaternion x, y, z, w, in the world or in the outermost model. An axis is x, y and z there.
"""

import json
import os
import sys

import gz.math
import sdformat


def children(holder, kind):
    return [getattr(holder, f"{kind}_by_index")(index) for index in range(getattr(holder, f"{kind}_count")())]


def walk(holder, scope, X_TM, found):
    base = "world" if isinstance(holder, sdformat.World) else "__model__"

    def add(name, element):
        X = X_TM * element.semantic_pose().resolve(base)
        found[name] = [X.x(), X.y(), X.z(), X.rot().x(), X.rot().y(), X.rot().z(), X.rot().w()]
        return X

    for frame in children(holder, "frame"):
        add(f"frame {scope}{frame.name()}", frame)
    for link in children(holder, "link") if base != "world" else ():
        add(f"frame {scope}{link.name()}", link)
        for part in children(link, "visual") + children(link, "collision"):
            add(f"part {scope}{link.name()}::{part.name()}", part)
    for joint in children(holder, "joint"):
        add(f"frame {scope}{joint.name()}", joint)
        if joint.axis(0) and joint.type() != sdformat.JointType.FIXED:
            axis = X_TM.rot() * joint.axis(0).resolve_xyz(base)
            found[f"axis {scope}{joint.name()}"] = [axis.x(), axis.y(), axis.z()]
    for model in children(holder, "model"):
        walk(model, f"{scope}{model.name()}::", add(f"frame {scope}{model.name()}", model), found)
    return found


def load(path):
    config, root = sdformat.ParserConfig(), sdformat.Root()
    config.add_uri_path("model://", os.path.join(os.path.dirname(path), "..", "models"))
    try:
        root.load(path, config)
    except sdformat.SDFErrorsException as error:
        if any("<script>" not in one.message() for one in error.errors):  # Gazebo Classic's materials need no <uri>
            raise
    return root


def poses(path):
    root = load(path)
    return walk(root.world_by_index(0) if root.world_count() else root.model(), "", gz.math.Pose3d(), {})


if __name__ == "__main__":
    action, output, *paths = sys.argv[1:]
    with open(output, "w") as file:
        json.dump([poses(path) if action == "poses" else load(path).to_string() for path in paths], file)
