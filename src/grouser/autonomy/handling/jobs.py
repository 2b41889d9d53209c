"""What the arm can be asked to do, and how an attempt at it fails."""

from dataclasses import dataclass

import numpy as np

from grouser.autonomy.handling.estimation import Lying
from grouser.interface.guidance import PickOrder
from grouser.interface.messages import Item, Mission
from grouser.rovers.solids import rigid, rotation_from_rpy
from grouser.support.arrays import Floats


class Setback(Exception):
    """This attempt has failed, and another may not. The message is the reason."""


@dataclass
class Job:
    item: Item
    place: Floats  # in the world: the item's middle, or where it is to be set down
    delivers: bool = False
    side: float | None = None  # the azimuth from which the rover has to come
    parks_at: Floats | None = None  # the middle of a group of items, if the first try is to be parked for that
    told: Lying | None = None  # the item's pose according to the operator, who has ordered the job
    tries: int = 0
    parkings: int = 0
    doubts: int = 0  # how often it has been unsure of a grasp


def ordered_job(order: PickOrder, mission: Mission) -> Job:
    task = mission.deploy or mission.fetch
    item = Item(order.name, order.color or (0.5, 0.5, 0.5), order.size, order.shape, order.marker)
    item = next((own for own in (task.items if task else ()) if own.name == order.name), item)
    is_round = order.shape != "box" and order.size[0] == order.size[1]
    told = Lying(rigid(rotation_from_rpy(0, 0, order.heading), order.position), order.size, is_round)
    return Job(item, np.array(order.position), told=told)
