"""Arms and grippers: finding and mounting them, their kinematics, and planning their moves."""
