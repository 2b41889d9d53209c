"""`grouser serve`."""

import contextlib
import sys
from typing import Annotated

import typer

from grouser.cli import ros_options
from grouser.cli.common import JsonOption, ScenarioArgument, SetOption, on_stop, parse_overrides
from grouser.cli.run import ExpectOption, OutOption, RecordOption, check_outcome_name, hold_to, print_summary
from grouser.support.errors import GrouserError, InputError


def serve(
    scenario: ScenarioArgument,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]", help="Your software's command. The server starts it, and the two end together."
        ),
    ] = None,
    name: Annotated[
        str, typer.Option(metavar="N", help="The name that clients connect to. Several names can be served at once.")
    ] = "default",
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Advance time only while a client waits, instead of in real time.")
    ] = False,
    ros2: ros_options.Ros2Option = False,
    ros2_network: ros_options.NetworkOption = False,
    ros2_namespace: ros_options.NamespaceOption = "",
    ros2_via: ros_options.ViaOption = None,
    ros_args: ros_options.RosArgsOption = None,
    once: Annotated[
        bool, typer.Option("--once", help="End the run when the last client that commanded a motor has left.")
    ] = False,
    out: OutOption = None,
    record: RecordOption = False,
    overrides: SetOption = None,
    expect: ExpectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve a scenario's rovers to other processes, and keep the run in a folder.

    Every ROS option implies `--ros2`. `--json` prints the run's summary.
    """
    from grouser.links.discovery import Claim
    from grouser.links.pipe import load_iceoryx
    from grouser.simulation.serving.stack_process import check_command

    check_outcome_name(expect)
    if command:
        if sys.argv[-len(command) :] == command and sys.argv[-len(command) - 1] != "--":  # a stray word is not run
            raise InputError(f"{command[0]:.60}: is one argument too many; to start a stack, put -- before its command")
        check_command(command)
    changes = parse_overrides(overrides) | ({"record.enabled": True} if record else {})
    bridge_to_ros = ros_options.join_ros(ros2, ros2_network, ros2_namespace, ros2_via, ros_args)
    if not bridge_to_ros:
        load_iceoryx()
    on_stop()
    with Claim(name) as claim, contextlib.redirect_stdout(sys.stderr):
        from grouser.simulation.scenario import BUNDLED, find_scenario, load_scenario

        endless = {"duration": None} if find_scenario(scenario).parent == BUNDLED and not command else {}
        loaded = load_scenario(scenario, endless | changes)
        if command:  # the default duration counts too, so that a job always ends
            loaded = loaded.model_copy(update={"duration": loaded.duration})

        from grouser.simulation.run import Run
        from grouser.simulation.serving.server import Server, handed_over
        from grouser.simulation.serving.stack_run import StackRun
        from grouser.simulation.simulation import Simulation
        from grouser.simulation.warm_up import compile_renderer_alongside

        compile_renderer_alongside()
        scene = Simulation(handed_over(loaded)).scene
        run = StackRun(scene, out, command) if command else Run(scene, out)
        server = Server(run, claim, lockstep=lockstep, report=_report)
        if isinstance(run, StackRun):
            run.watch(server)
        if bridge_to_ros:
            bridge_to_ros(server)

        def stop_gently(*_: object) -> None:
            server.stop()
            on_stop()

        on_stop(stop_gently)
        summary = server.serve(once)
    print_summary(summary, as_json)
    if isinstance(run, StackRun) and run.folder:
        if run.fault:
            raise GrouserError(f"{run.fault} (its output is in {run.folder.stack_log})")
        if summary["outcome"] == "interrupted" and expect is None:
            raise GrouserError("the run was interrupted, and the stack has been stopped")
    hold_to(expect, summary)


def _report(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text[0].upper() + text[1:], file=sys.stderr, flush=True)
