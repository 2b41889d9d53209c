"""ROS 2: a driving rover's camera, lidar and GNSS, served in real time to a subscriber in another process.

Both ends take the route that `grouser serve --ros2` would, on this machine only and in a domain of their own.
"""

import multiprocessing
import os
import time
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Connection
from typing import Any

from grouser.bench.measurement import Measurement
from grouser.interface.backend import RunEnded
from grouser.links.ros.route import join
from grouser.links.ros.transport import Transport
from grouser.links.ros.types import message, vector
from grouser.support.errors import GrouserError

_DOMAIN = "93"
_WARM_UP = 3.0  # simulated seconds in which the terrain in view is first lit, and the feeds start
_SCENE = {
    "world.planet": "earth",
    "world.latitude_deg": 38.4,
    "world.longitude_deg": -110.8,
    "rover.devices.lidar": {"kind": "lidar", "channels": 16, "samples": 1800, "rate": 10, "position": [0, 0, 0.4]},
    "rover.devices.gnss": {"kind": "gnss", "rate": 10},
}
_LRU = {"rover.cameras.color.width": 640, "rover.cameras.color.height": 480, "rover.cameras.color.rate": 30}


def measure(quick: bool) -> Iterator[Measurement]:
    yield from measure_rover(_LRU, "color", 5.0 if quick else 30.0)


def measure_rover(keys: Mapping[str, Any], camera: str, seconds: float) -> Iterator[Measurement]:
    """`keys` change the scenario `lru-yard` to a rover whose `camera` has 640 x 480 pixels at 30 Hz."""
    os.environ["ROS_DOMAIN_ID"] = _DOMAIN
    try:
        transport = join(None, "", False, ["--ros-args", "-r", "__node:=bench"])
    except GrouserError as error:
        yield Measurement("ROS 2", None, note=str(error))
        return
    topics = {
        "Camera, 640 x 480": (f"/camera/{camera}/image_raw", "sensor_msgs/msg/Image", 30),
        "Lidar, 16 x 1,800": ("/devices/lidar", "sensor_msgs/msg/PointCloud2", 10),
        "GNSS": ("/devices/gnss", "sensor_msgs/msg/NavSatFix", 10),
        "IMU": ("/imu", "sensor_msgs/msg/Imu", 100),
        "Odometry": ("/odom", "nav_msgs/msg/Odometry", 50),
    }
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(_SCENE | dict(keys), seconds, theirs))
    server.start()
    theirs.close()
    try:
        stamps = _listen(transport, {topic: kind for topic, kind, _ in topics.values()}, ours)
        start, end, wall, cpu = ours.recv()
    except EOFError:
        raise GrouserError("the benchmark's server has failed; its own output says why") from None
    finally:
        server.kill()
        transport.close()
    yield Measurement("Real-time factor", (end - start) / wall, at_least=0.99, note=f"paced; {transport.route}")
    for name, (topic, _, rate) in topics.items():
        delivered = sum(start <= stamp < end for stamp in stamps[topic]) / (end - start)
        yield Measurement(name, delivered, "Hz", at_least=0.98 * rate, note=f"of {rate}, in simulated time")
    yield Measurement("The server's CPU", cpu / (end - start), "cores", note="physics, rendering and transport")


def _listen(transport: Transport, types: Mapping[str, str], results: Connection) -> dict[str, list[float]]:
    """Drive in a curve until the server has results, and return each topic's stamps. It hears all that Nav2 would."""
    others = {"/clock": "rosgraph_msgs/msg/Clock", "/tf": "tf2_msgs/msg/TFMessage"}
    readers = {topic: transport.reader(topic, kind, reliable=True) for topic, kind in {**types, **others}.items()}
    cmd_vel, stamps = transport.writer("/cmd_vel", "geometry_msgs/msg/Twist"), {topic: list[float]() for topic in types}
    while not results.poll(0.03):
        cmd_vel.write(message("geometry_msgs/Twist", vector((0.3, 0, 0)), vector((0, 0, 0.05))))
        for topic, reader in readers.items():
            for one in reader.take():
                if topic in stamps:
                    stamps[topic].append(one.header.stamp.sec + one.header.stamp.nanosec / 1e9)
    return stamps


def _serve(keys: dict[str, Any], seconds: float, results: Connection) -> None:
    """Sends the simulated times between which it has measured, and the wall time and CPU time between them."""
    from grouser.links.discovery import Claim
    from grouser.simulation.run import Run
    from grouser.simulation.scenario import load_scenario
    from grouser.simulation.serving.ros_bridge import RosBridge
    from grouser.simulation.serving.server import Server, handed_over
    from grouser.simulation.simulation import Simulation

    scene = Simulation(handed_over(load_scenario("lru-yard", keys | {"duration": None}))).scene
    marks: list[tuple[float, float, float]] = []
    due = [_WARM_UP, _WARM_UP + seconds, _WARM_UP + seconds + 1]  # the last second lets the last messages arrive

    def mark() -> None:
        server.held = not bridge.connected
        if server.has_reached(due[len(marks)]):
            marks.append((scene.physics.time, time.monotonic(), time.process_time()))
            if len(marks) == len(due):
                raise RunEnded

    with Claim(f"bench-{os.getpid()}") as claim:
        server = Server(Run(scene, save=False), claim, lockstep=False, report=lambda _: None)
        server.bridge = bridge = RosBridge(server, join(None, "", False, []))
        server.watchers.append(mark)
        outcome = server.serve()["outcome"]
    if len(marks) < len(due):
        raise GrouserError(f"the benchmark's rover is {outcome} at {scene.physics.time:.1f} s")
    (start, wall, cpu), (end, wall_end, cpu_end), _ = marks
    results.send((start, end, wall_end - wall, cpu_end - cpu))
