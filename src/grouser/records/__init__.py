"""What a run leaves behind: its folder, telemetry and report."""
