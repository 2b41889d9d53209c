"""Arms and grippers: finding and mounting them, their kinematics, and planning their moves."""

from grouser.rovers.description import RoverDescription


def working_arm(rover: RoverDescription) -> str:
    """The name of the first arm that has a gripper, with which missions move their items. Empty if there is none."""
    return next((name for name, arm in rover.arms.items() if arm.gripper), "")
