"""Human-guided operation: the guidance API, the operator's side of the radio link, and task schedules."""
