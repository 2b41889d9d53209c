"""Assembles the parts of the pilot that work with items: the arm's handler, and a fetching or deploying mission."""

from grouser.autonomy.fetching.detector import ItemDetector
from grouser.autonomy.fetching.mission import FetchMission
from grouser.autonomy.handling.approach import Approach
from grouser.autonomy.handling.deploying import DeployMission
from grouser.autonomy.handling.fetching import HandledFetchMission
from grouser.autonomy.handling.handler import Handler
from grouser.autonomy.handling.locator import Locator
from grouser.autonomy.handling.manipulator import Manipulator
from grouser.autonomy.handling.parking import Parking
from grouser.autonomy.handling.steps import Steps
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.operator_link import OperatorLink
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.safety import StreamMonitor
from grouser.interface.rover import Rover
from grouser.rovers.arms import working_arm


def make_handler(
    rover: Rover,
    limits: Limits,
    cameras: CameraRig,
    monitor: StreamMonitor,
    slam: Slam,
    perception: Perception,
    navigator: Navigator,
    link: OperatorLink,
    period: float,
) -> Handler:
    """The rover must have an arm with a gripper."""
    arm = rover.arms[working_arm(rover.description)]
    parking = Parking(rover.description, arm, limits)
    approach = Approach(rover, parking, navigator, perception, cameras, slam, limits, period)
    locator = Locator(rover, arm, parking.base, cameras, monitor)
    steps = Steps(rover, approach, locator, Manipulator(rover, arm, limits), navigator, link, slam)
    return Handler(rover, steps, navigator, link, slam)


def make_task(
    rover: Rover,
    limits: Limits,
    cameras: CameraRig,
    monitor: StreamMonitor,
    slam: Slam,
    navigator: Navigator,
    handler: Handler | None,
) -> FetchMission | DeployMission | None:
    """None if the rover's mission has no items to fetch or deploy."""
    fetch, deploy = rover.mission.fetch, rover.mission.deploy
    if deploy and handler:
        return DeployMission(rover, deploy, handler, navigator, cameras, slam, monitor)
    if not fetch:
        return None
    detector = ItemDetector(rover, fetch, cameras, slam, limits, monitor)
    if handler:
        return HandledFetchMission(rover, fetch, detector, navigator, slam, limits, handler)
    return FetchMission(rover, fetch, detector, navigator, slam, limits)
