"""A rover's topics without DDS, and transforms chained as tf2 chains them."""

from collections import defaultdict

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.simulation.topics import Topics, names_of


class Listener(defaultdict):
    def __init__(self, simulation):
        super().__init__(list)
        self.simulation, self.names = simulation, names_of(simulation.scene.first, "", simulation.scenario.ros)
        self.topics = Topics(simulation.scene.first, self.names, self)

    def wants(self, topic):
        return True

    def publish(self, topic, value, time, sequence=0):
        assert value.__msgtype__ == self.names.topics[topic]
        self[topic].append(value)

    def listen(self, seconds):
        for _ in range(seconds):
            self.simulation.rover.sleep(1)
            self.topics.catch_up()


def matrix(shift, turn):
    X = np.eye(4)
    X[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    X[:3, 3] = shift.x, shift.y, shift.z
    return X


def edges(*messages):
    """Each frame's parent, and its pose in that."""
    transforms = [one for message in messages for one in message.transforms]
    tree = {
        t.child_frame_id: (t.header.frame_id, matrix(t.transform.translation, t.transform.rotation)) for t in transforms
    }
    assert len(tree) == len(transforms), "a frame is published twice"
    return tree


def chained(tree, root, frame):
    X = np.eye(4)
    while frame != root:
        frame, X_PC = tree[frame]
        X = X_PC @ X
    return X


def pose_in(root, frame, listener):
    """By the newest transforms."""
    return chained(edges(listener["/tf"][-1], listener["/tf_static"][0]), root, frame)
