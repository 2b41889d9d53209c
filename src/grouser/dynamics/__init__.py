"""The compiled step loop: multibody motion, wheel contact and the drivetrain."""
