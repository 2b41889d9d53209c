"""`grouser pilot`."""

from typing import Annotated

import typer

from grouser.cli.common import JsonOption, on_stop, print_json, print_table
from grouser.support.errors import InputError


def pilot(
    name: Annotated[str, typer.Option(metavar="N", help="The name that `grouser serve` was given.")] = "default",
    rover_name: Annotated[
        str | None, typer.Option("--rover", metavar="NAME", help="The rover to drive.  [default: the first]")
    ] = None,
    goal: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y", help="The goal, in m.  [default: the scenario's]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Drive a served rover to its goal with the bundled autonomy, as a separate process.

    `--json` prints the pilot's last status, with `activity`, `reason`, `time` and the estimated `position`.
    """
    import grouser
    from grouser.autonomy.pilot import Pilot
    from grouser.autonomy.swapping.parts import served_parts
    from grouser.interface.guidance import Order
    from grouser.support.settings import validate

    order = validate(Order, {"goal": goal}, "--goal")
    on_stop()
    with grouser.connect(name, rover=rover_name) as rover:
        driver = Pilot(rover, served_parts(rover))
        driver.obey(order)
        if not (driver.status.goal or driver.task):
            raise InputError(f"the simulator {name!r} has no goal; give its scenario a drive.goal, or use --goal X Y")
        status = driver.status
        try:
            status = driver.run()
        except (grouser.RunEnded, KeyboardInterrupt) as end:
            reason = "interrupted" if isinstance(end, KeyboardInterrupt) else str(end) or "the run is over"
            status = (driver.last_status or status).model_copy(update={"activity": "stopped", "reason": reason})
    if as_json:
        print_json(status.as_json())
    else:
        rows = [["Pilot", status.activity], ["Reason", status.reason], ["Time", f"{status.time:.1f} s"]]
        rows.append(["Estimated position", "{:z.2f}, {:z.2f}, {:z.2f} m".format(*status.position)])
        print_table([row for row in rows if row[1]])
