"""What a rover is: descriptions, bundled rovers, model import and kinematics."""
