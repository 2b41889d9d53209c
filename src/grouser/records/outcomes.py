"""How a run can end."""

#: Those of a run that is left to itself, as in a sweep.
UNATTENDED = ("completed", "reached", "stopped", "stuck", "tipped", "out_of_bounds", "timeout", "diverged")
OUTCOMES = (*UNATTENDED, "interrupted")
