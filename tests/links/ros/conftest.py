"""A server with a ROS 2 bridge whose transport is in memory. `.ci/rclpy-check` tests the real ones."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

import grouser
from grouser.links.discovery import Claim
from grouser.links.ros.transport import Publisher
from grouser.links.ros.types import deserialize, serialize
from grouser.simulation.run import Run
from grouser.simulation.serving.ros_bridge import RosBridge
from grouser.simulation.serving.server import Server, handed_over


class MemoryNode:
    """A `Transport` and its `Controls`. Every topic but the cameras' has a subscriber."""

    domain, name, namespace, route, reach = 0, "grouser", "", "memory", "for this test only"

    def __init__(self, given):
        self.controls, self._given = self, given
        self.types, self.heard, self.services = {}, defaultdict(list), {}
        self._inbox, self._publishers, self._calls = defaultdict(list), defaultdict(set), []

    def send(self, topic, message):
        self._publishers[topic].add(Publisher(message.__msgtype__, True))
        self._inbox[topic, message.__msgtype__].append(message)

    def call(self, service):
        """A generator, which returns the success and the message."""
        answers = []
        self._calls.append((service, lambda *answer: answers.append(answer)))
        while not answers:
            yield
        return answers[0]

    def set(self, changes):
        self.parameters.check(changes)
        self.parameters.apply(changes)

    def resolve(self, topic, absolute=False):
        return topic

    def discover(self):
        return True

    def publishers(self, topic, absolute=False):
        return list(self._publishers[topic])

    def writer(self, topic, typename, absolute=False):
        def write(message):
            self.heard[topic].append(deserialize(serialize(message), typename))

        self.types[topic] = typename
        return SimpleNamespace(subscribed="/camera/" not in topic or "left" in topic, write=write)

    def reader(self, topic, typename, reliable=False):
        return SimpleNamespace(publishers=1, take=lambda: self._inbox.pop((topic, typename), []), close=lambda: None)

    def offer(self, service, on_call):
        self.services[service] = on_call

    def declare(self, parameters):
        self.parameters = parameters
        self.set({name: value for name, value in self._given.items() if name in parameters.values()})
        return [name for name in self._given if name not in parameters.values()]

    def attend(self):
        while self._calls:
            service, reply = self._calls.pop(0)
            self.services[service](reply)

    def refresh(self):
        """Its parameters are read from the source."""

    def close(self):
        self.services.clear()


@pytest.fixture
def serve_to():
    """Serves a scenario to a generator function, which is resumed after each cycle. The run ends when it returns."""

    def serve(script, scenario, lockstep=True, given=None, out=None):
        simulation, node, said = grouser.Simulation(handed_over(scenario)), MemoryNode(given or {}), []
        with Claim("memory") as claim:
            server = Server(Run(simulation.scene, out, save=bool(out)), claim, lockstep=lockstep, report=said.append)
            server.bridge = RosBridge(server, node)
            steps = script(SimpleNamespace(node=node, sim=simulation, server=server, said=said))
            server.watchers.append(lambda: next(steps, "done") == "done" and server.stop())
            summary = server.serve()
        assert next(steps, "done") == "done", f"the run has ended early: {summary['outcome']}"
        return summary

    return serve
