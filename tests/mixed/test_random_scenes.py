"""The features together: no crash, NaN or energy from nowhere, and every run replays and restores exactly."""

import contextlib
import functools

import mujoco
import numpy as np
import pytest

import grouser

ROUNDS, SAMPLES, PERIOD = 5, 4, 0.2  # rounds of commands, samples of the energy in each, and seconds between those
SPRING_TRAVEL = 0.002  # m: the soil's and the contacts' springs can lift the whole scene by about this much
REBOUND = 0.2  # of its sinkage, by which soil springs back under the `soft` contact; the others are elastic


@functools.lru_cache(8)
def scratch_data(model):
    return mujoco.MjData(model)


def mechanical_energy(simulation):
    """Of the rovers with their springs, and of the objects. A Tumbleweed's spin and springs are left out."""
    total, gravity = 0.0, simulation.rover.gravity
    for name, rover in simulation.scene.rovers.items():
        if name == "ball":
            speed = np.linalg.norm(rover.truth.velocity)
            total += rover.engine.rover.mass * (gravity * rover.truth.position[2] + speed**2 / 2)
            continue
        model, data = rover.engine.model, scratch_data(rover.engine.model)
        data.qpos[:], data.qvel[:] = rover.engine.data.qpos, rover.engine.data.qvel
        for stage in (mujoco.mj_fwdPosition, mujoco.mj_energyPos, mujoco.mj_energyVel):
            stage(model, data)
        total += data.energy.sum()
    for name in simulation.entities.keys() - simulation.rovers.keys():
        truth, solid = simulation.entities[name], simulation.scene.objects.known(name, "entities")[1]
        total += solid.mass * (gravity * truth.position[2] + truth.velocity @ truth.velocity / 2)
        total += solid.inertia @ truth.angular_velocity**2 / 2
    return total


def energy_less_motors(simulation):
    """It may only fall, but for what a command adds by placing an object."""
    return mechanical_energy(simulation) - sum(rover.engine.totals.energy for rover in simulation.scene.rovers.values())


def weight(simulation):
    objects = simulation.entities.keys() - simulation.rovers.keys()
    masses = [simulation.scene.objects.known(name, "entities")[1].mass for name in objects]
    return simulation.rover.gravity * sum(masses + [rover.description.mass for rover in simulation.rovers.values()])


def stored_in_soil(simulation):
    """The elastic energy of the soil under the wheels, which matters in deep sand."""
    return sum(
        wheel.load * wheel.sinkage / 2 * (REBOUND if rover.engine.rover.contact == "soft" else 1)
        for rover in simulation.scene.rovers.values()
        for wheel in rover.truth.wheels.values()
    )


def observed(simulation):
    """The truth of every entity, the soil round the rovers, the batteries and the faults."""
    numbers = {name: np.r_[truth.pose.ravel(), truth.velocity] for name, truth in simulation.entities.items()}
    axis = np.linspace(-1, 1, 41)
    for name, rover in simulation.scene.rovers.items():
        x, y, _ = rover.truth.position
        numbers[f"{name}: joints"] = list(rover.truth.joints.values())
        numbers[f"{name}: soil"] = simulation.ground_height(x + axis, y + axis[:, None])
        numbers[f"{name}: totals"] = rover.engine.totals.energy, rover.engine.totals.distance
        if rover.power:
            numbers[f"{name}: battery"] = rover.power.budget.present()[["stored", "used", "heat_gained"]].tolist()
    assert all(np.isfinite(values).all() for values in numbers.values())
    others = {"time": simulation.time, "faults": simulation.faults, "outcome": simulation.outcome}
    return others | {name: np.ravel(values).tolist() for name, values in numbers.items()}


def check_battery(supply, motors):
    """Its books close. It is looked at every 0.1 s near empty, so it can be overdrawn by what so long a draw takes."""
    ledger, battery = supply.budget.present(), supply.figures.battery
    gained = ledger["generated"] - ledger["used"] - ledger["spilled"] - ledger["lost"]
    assert ledger["stored"] == pytest.approx(battery.charge * battery.capacity + gained, abs=1e-6)
    greatest_draw = 2 * (1.25 * sum(motor.max_torque * motor.max_speed for motor in motors) + ledger["load"])
    assert -0.1 * greatest_draw <= ledger["least_stored"] <= ledger["stored"] <= battery.capacity + 1e-6


def pick_up_the_load(simulation):
    """On rough ground or a flat battery it may miss, which is a case too."""
    arm = simulation.rover.arm
    with contextlib.suppress(grouser.Unreachable, grouser.ArmBlocked):
        place = (np.linalg.inv(simulation.truth.pose) @ simulation.entities["load"].pose)[:3, 3]
        above = 0.055 if simulation.scenario.rover.devices["gripper"]["type"] == "dock" else 0.01
        arm.move_to(np.add(place, (0, 0, above + 0.12)), [0, 0, -1], touching=True)
        arm.move_to(np.add(place, (0, 0, above)), [0, 0, -1], straight=True, touching=True)
        arm.grip()
        arm.jog([0, 0, 0.15])


def check(seed, random_scene, act_at_random, folder):
    def play(simulation, rounds):
        """Returns the energy balance after each sample, less what the commands added."""
        balance = [0.0]
        for index in rounds:
            act_at_random(f"{seed} {index}", simulation)
            offset = balance[-1] - energy_less_motors(simulation)
            for _ in range(SAMPLES):
                simulation.rover.sleep(PERIOD)
                stored.append(stored_in_soil(simulation))
                balance.append(energy_less_motors(simulation) + offset)
        return np.array(balance)

    simulation, stored = random_scene(seed), []
    if "load" in simulation.entities and not simulation.scene.first.power:
        pick_up_the_load(simulation)
    saved = seed % (ROUNDS - 1) + 1
    balance = play(simulation, range(saved))
    state = simulation.save_state()
    if seed % 4 == 0:
        state.save(state := folder / "state.npz")
    balance = np.r_[balance, balance[-1] + play(simulation, range(saved, ROUNDS))]
    end = observed(simulation)
    assert simulation.outcome != "diverged"

    lowest = 0 if "ball" in simulation.rovers else np.minimum.accumulate(balance)
    assert (balance - lowest).max() < SPRING_TRAVEL * weight(simulation) + max(stored), "energy came from nowhere"
    for rover in simulation.scene.rovers.values():
        if rover.power:
            check_battery(rover.power, [joint.motor for joint in rover.engine.rover.joints.values() if joint.motor])

    other = grouser.Simulation(simulation.scenario)
    start = other.save_state()
    other.restore_state(state)
    play(other, range(saved, ROUNDS))
    assert observed(other) == end, "a restored run has parted from the original"
    other.restore_state(start)
    other.replay(simulation.commands, until=simulation.time)
    assert observed(other) == end, "a replay has parted from the original"


#: These seeds cover a changed soil under objects, the edge of loose sand, a first grip after a restore, and a loose
#: rock that is partly inside a wall.
@pytest.mark.parametrize("seed", [0, 2, 6, 35, 65, 78, 1799])
def test_a_few_random_scenes(seed, random_scene, act_at_random, tmp_path):
    check(seed, random_scene, act_at_random, tmp_path)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(2000))
def test_many_random_scenes(seed, random_scene, act_at_random, tmp_path):
    check(seed, random_scene, act_at_random, tmp_path)
