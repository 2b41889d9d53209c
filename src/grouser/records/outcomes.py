"""How a run can end."""

#: The outcomes of a run that nobody interrupts, as in a sweep.
UNATTENDED = (
    *("completed", "reached", "stopped", "stuck", "tipped", "out_of_bounds", "timeout", "diverged"),
    *("battery_empty", "shut_down"),
)
OUTCOMES = (*UNATTENDED, "interrupted")
