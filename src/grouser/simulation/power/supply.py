"""A rover's power supply as a device: it decides what is on, and when the rover sleeps, stops and wakes."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from grouser.dynamics.engine import Engine
from grouser.dynamics.protocol import DriveCondition
from grouser.interface.rover import finite
from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.power.nodes import ZERO_CELSIUS
from grouser.sensors.device import Act, DeviceBase
from grouser.sensors.motors import Motors
from grouser.simulation.housekeeping import PERIOD, Housekeeping
from grouser.simulation.power.budget import Budget
from grouser.simulation.power.exposure import Surroundings
from grouser.simulation.power.ledger import DARK
from grouser.simulation.power.limits import stopped_nodes, time_to_a_limit, torque_share
from grouser.simulation.power.monitor import charge_of, readings
from grouser.support.arrays import Record
from grouser.support.errors import InputError

LONGEST_SLEEP = 400 * 86_400.0  # s
_MOST_STOPS = 50  # that are remembered for the notes
_LEAST_PATIENCE, _LEAST_PATIENCE_MOVING = 10.0, 0.1  # s, while the battery is low but not falling
_TWILIGHT_STEP = 600.0  # s, while a part of the Sun is hidden
_ROUNDING = 1e-9


class PowerSupply(DeviceBase):
    """`state["stops"]` lists [time, cause] for each time that the battery was empty, or a node left its limits."""

    def __init__(
        self,
        power: PowerSystem,
        engine: Engine,
        surroundings: Surroundings,
        motors: Motors,
        housekeeping: Housekeeping,
        act: Act,
    ) -> None:
        super().__init__()
        self.figures, self._engine, self._motors = power, engine, motors
        self._housekeeping, self._act = housekeeping, act
        self._holders = {part: node.name for node in power.nodes.values() for part in node.holds}
        drives = [joint.motor for joint in engine.rover.joints.values() if joint.motor]
        self._motors_rating = sum(motor.max_torque * motor.max_speed for motor in drives)
        self._has_sunrise = surroundings.sun_moves
        self.state |= {"sleep": None, "empty": False, "stopped": [], "stops": []}
        self.budget = Budget(power, engine, surroundings, self.state)
        self.panel_shares = self.budget.panel_shares
        self.has_link: Callable[[], bool] = lambda: True
        #: The brightness of each lamp, from 0 to 1.
        self.lamp_levels: Callable[[], Mapping[str, float]] = dict
        #: Told the cameras and devices that are off, whenever that changes.
        self.switch_off: Callable[[Collection[str]], object] = lambda names: None
        self._applied: tuple[object, ...] = ()
        self._row: tuple[object, list[float]] = None, []
        self.services |= {"hibernate": self._hibernate, "next_wake": self._next_wake}
        self.actions["hibernate"] = self._fall_asleep
        names = ["sunlit", "awake", *readings(self.budget.last, power), *["ground_temperature_c"] * bool(power.nodes)]
        self.columns = {name: name for name in names}
        motors.can_lose_power()
        housekeeping.models.insert(0, self)
        housekeeping.afterwards.append(self._set_loads)

    @property
    def charge(self) -> float:
        return charge_of(self.budget.forecast(self._engine.time), self.figures)

    @property
    def sunlit(self) -> float:
        return float(self.budget.last["sunlit"])

    @property
    def is_awake(self) -> bool:
        return not (self.state["sleep"] or self.is_off)

    @property
    def is_off(self) -> bool:
        """Whether it is empty or shut down, and so not even asleep."""
        return bool(self.state["empty"] or self._is_stopped("avionics") or self._is_stopped("battery"))

    @property
    def is_spent(self) -> bool:
        """Whether the battery is empty, and the scenario does not let the rover start again."""
        return bool(self.state["empty"]) and self.figures.battery.wake_charge is None

    @property
    def stopped_wheels(self) -> list[str]:
        """The wheels that are too cold or too hot. The other wheels wait for them."""
        return [wheel.name for wheel in self._engine.rover.wheels if self._is_stopped(wheel.name)]

    def works(self, part: str) -> bool:
        return self.is_awake and not self._is_stopped(part)

    def _is_stopped(self, part: str) -> bool:
        return self._holders.get(part) in self.state["stopped"]

    def update(self) -> None:
        self.budget.update()
        state, ledger, before = self.state, self.budget.last, (self.is_awake, self.state["stopped"])
        state["stopped"] = stopped_nodes(self.figures, ledger["temperature"].tolist(), before[1])
        causes = [name for name in state["stopped"] if name not in before[1]]
        battery, charge = self.figures.battery, ledger["stored"] / self.figures.battery.capacity
        if state["sleep"] and self._is_time_to_wake(state["sleep"], charge):
            state["sleep"] = None
        if state["empty"]:
            state["empty"] = battery.wake_charge is None or bool(charge < battery.wake_charge - _ROUNDING)
        elif charge <= battery.min_charge + _ROUNDING and self._draw(sum(self._loads().values())) > 0:
            state["empty"], causes = True, [*causes, ""]
        state["stops"] += [[self._engine.time, cause] for cause in causes][: _MOST_STOPS - len(state["stops"])]
        self._apply()
        if before != (self.is_awake, state["stopped"]):
            self._housekeeping.wake()

    def _is_time_to_wake(self, sleep: dict[str, Any], charge: float) -> bool:
        is_dark = self.sunlit < DARK
        has_risen, sleep["was_dark"] = sleep["sunrise"] and sleep["was_dark"] and not is_dark, is_dark
        is_charged = sleep["charge"] is not None and charge >= sleep["charge"] - _ROUNDING
        return bool(has_risen or is_charged or self._engine.steps_until(sleep["until"]) <= 0)

    def _draw(self, load: float) -> float:
        """What the battery gives now, with that load on it. It is negative while the panels leave a surplus."""
        ledger = self.budget.last
        motors = max(self._engine.metrics["power"], ledger["motor_power"]) * self.is_awake
        return float(load + motors + ledger["heating"] - ledger["generation"])

    def _loads(self) -> dict[str, float]:
        power = self.figures
        if not self.is_awake:
            return {"avionics": 0.0 if self.is_off else power.asleep}
        levels = self.lamp_levels()
        loads = {part: watts * levels.get(part, 1.0) for part, watts in power.loads.items()}
        loads |= {"avionics": power.idle, "radio": power.radio * self.has_link()}
        return {part: watts for part, watts in loads.items() if not self._is_stopped(part)}

    def _set_loads(self) -> None:
        works = not self._is_stopped("battery")
        gives = works and not self.state["empty"]
        self.budget.set_loads(self._loads(), awake=self.is_awake, battery_works=works, battery_gives=gives)
        self._row = None, []

    def _apply(self) -> None:
        """A motor with no power, or outside its limits, is held by its brake."""
        ledger, awake, nodes = self.budget.last, self.is_awake, self.figures.nodes.values()
        shares = [torque_share(*pair) for pair in zip(nodes, ledger["temperature"].tolist(), strict=False)]
        voltage = float(f"{ledger['voltage']:.3g}")
        if (wanted := (awake, voltage, *shares, *self.state["stopped"])) == self._applied:
            return
        self._applied, rover, conditions = wanted, self._engine.rover, {}
        for name, joint in rover.joints.items():
            if joint.motor and self.works(name):
                share = shares[self.budget.node_of[name]] if name in self.budget.node_of else 1.0
                conditions[name] = DriveCondition(share, voltage / joint.motor.voltage)
            elif joint.motor:
                conditions[name] = DriveCondition(torque=0.0, locked=True)
        self._motors.impair("power", conditions)
        self._motors.set_powered(awake and not self.stopped_wheels)
        self.switch_off([name for name in (*rover.cameras, *rover.devices) if not self.works(name)])

    def patience(self) -> float:
        """A wait so short that the battery cannot run out unnoticed, even if the Sun sets and every load comes on."""
        power, state, ledger = self.figures, self.state, self.budget.last
        battery, stored, load = power.battery, float(ledger["stored"]), float(ledger["load"])
        draw = self._draw(load)
        waits = [time_to_a_limit(power, ledger["temperature"].tolist(), ledger["warming"].tolist(), state["stopped"])]
        if not state["empty"]:
            reserve = stored - battery.min_charge * battery.capacity
            worst = draw + ledger["generation"] + sum(node.heater for node in power.nodes.values())
            may_drive = self.is_awake and self._engine.resting_since is None
            worst += self._motors_rating * may_drive
            falling = reserve / draw if draw > 0 else math.inf
            least = _LEAST_PATIENCE_MOVING if may_drive else _LEAST_PATIENCE
            waits.append(max(0.5 * reserve / max(worst, _ROUNDING), min(falling, least)))
        if self._has_sunrise and 0 < ledger["sunlit"] < 1:
            waits.append(_TWILIGHT_STEP)
        sleep = state["sleep"] or {}
        waits.append(sleep.get("until", math.inf) - self._engine.time)
        for charge in (sleep.get("charge"), battery.wake_charge if state["empty"] else None):
            if charge is not None and draw < 0 and charge * battery.capacity > stored and ledger["battery_works"]:
                gain = battery.efficiency * min(
                    -draw, math.inf if battery.max_charging is None else battery.max_charging
                )
                waits.append(max((charge * battery.capacity - stored) / max(gain, _ROUNDING), 1.0))
        return float(min(waits))

    def check_sleep(self, until: Any, charge: Any, sunrise: Any) -> None:
        if until is None and charge is None and not sunrise:
            raise InputError("hibernate: nothing would wake the rover; give until, charge or sunrise=True")
        if charge is not None and not 0 <= finite(charge, "hibernate: the charge") <= 1:
            raise InputError(f"hibernate: the charge must be a share from 0 to 1, not {charge:g}")
        if until is None and charge is None and not self._has_sunrise:
            raise InputError("hibernate: the Sun stands still, so it never rises; give the scenario a world.time")

    def _hibernate(self, until: Any = None, charge: Any = None, sunrise: Any = False) -> None:
        self.check_sleep(until, charge, sunrise)
        now = self._engine.time
        end = now + LONGEST_SLEEP if until is None else finite(until, "hibernate: until")
        self._act("hibernate", {"until": end, "charge": charge and float(charge), "sunrise": bool(sunrise)})

    def _fall_asleep(self, sleep: Mapping[str, Any]) -> None:
        """The update that follows every action switches things off."""
        self.state["sleep"] = {key: sleep[key] for key in ("until", "charge", "sunrise")} | {"was_dark": False}

    def _next_wake(self) -> float | None:
        """The next time at which the rover may wake; None if it is awake, or never will be."""
        return None if self.is_awake or self.is_spent else float(self._housekeeping.state["due"])

    def row(self, time: float) -> list[float]:
        """The values hold from one update to the next, except in a long step."""
        since, kept = self.budget.before(time)
        if time - since > 1.01 * PERIOD:
            return self._values(self.budget.forecast(time))
        if self._row[0] is not kept:
            self._row = kept, self._values(kept[0])
        return self._row[1]

    def is_steady(self, start: float, end: float) -> bool:
        return bool(self.budget.before(start)[0] == self.budget.before(end)[0] > end - PERIOD)

    def _values(self, ledger: Record) -> list[float]:
        ground = [ledger["ground"] - ZERO_CELSIUS] * bool(self.figures.nodes)
        return [ledger["sunlit"], ledger["awake"], *readings(ledger, self.figures).values(), *ground]

    def resume(self) -> None:
        self.budget.resume()
        self._applied, self._row = (), (None, [])
        self._apply()
