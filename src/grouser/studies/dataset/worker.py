"""What a worker does with one job of a dataset."""

import gc
import threading
import tomllib
import warnings
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

from grouser import __version__
from grouser.simulation.scenario import load_scenario
from grouser.simulation.scene import Scene
from grouser.studies.dataset.drive import survey
from grouser.studies.dataset.layouts.base import Layout
from grouser.studies.dataset.layouts.coco import Coco
from grouser.studies.dataset.layouts.euroc import Euroc
from grouser.studies.dataset.layouts.kitti import Kitti
from grouser.studies.dataset.layouts.tum import Tum
from grouser.studies.dataset.options import Options
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Trigger
from grouser.studies.sweep.inputs import InputBundle
from grouser.support.errors import GrouserError, InputError, InputWarning
from grouser.support.user_code import describe

if TYPE_CHECKING:
    from grouser.studies.dataset.capture import Replay, Scatter

LAYOUTS: dict[str, type[Layout]] = {"kitti": Kitti, "euroc": Euroc, "tum": Tum, "coco": Coco}


class SurveyJob(NamedTuple):
    options: Options
    sequence: int
    scenario: str  # resolved, as TOML
    values: dict[str, Any]


class FramesJob(NamedTuple):
    options: Options
    sequence: int
    scenario: str
    rig: Rig
    commands: bytes
    frames: dict[int, Trigger]  # by index, in order


class Worker:
    """It keeps its last scene, so that a drive's later frames need not be replayed from the start."""

    def __init__(self) -> None:
        self._sequence = -1
        self._source: Replay | Scatter | None = None

    def work(self, job: SurveyJob | FramesJob, bundle: InputBundle | None = None) -> dict[str, Any]:
        """The result has the `files`, or else an `error`."""
        try:
            tables = tomllib.loads(job.scenario)
            tables = bundle.relocate(tables) if bundle else tables
            result = _survey(job, tables) if isinstance(job, SurveyJob) else self._render(job, tables)
        except (Exception, SystemExit) as error:
            text = str(error) if isinstance(error, GrouserError) else describe(error)
            result = {"error": text, "is_refusal": isinstance(error, InputError)}
        return result | {"grouser": __version__}

    def _render(self, job: FramesJob, tables: dict[str, Any]) -> dict[str, Any]:
        from grouser.studies.dataset.capture import Replay, Scatter

        options, first = job.options, next(iter(job.frames.values()))
        if not (self._source and self._sequence == job.sequence and self._source.can_reach(first)):
            self._sequence, self._source = job.sequence, None
            gc.collect()  # a scene is a reference cycle that holds large arrays
            self._source = (
                Replay(tables, job.commands, options, job.rig)
                if options.is_drive
                else Scatter(tables, options, job.rig)
            )
        layout, files = LAYOUTS[options.format](options), dict[str, bytes]()
        for index, trigger in job.frames.items():
            shot = self._source.shot(index, trigger)
            encoders = layout.frame_files(job.sequence, job.rig, index, trigger.time)
            files |= {path: encode(shot) for path, encode in encoders.items()}
            if not options.is_drive:
                gc.collect()
        return {"files": files}


def _survey(job: SurveyJob, tables: dict[str, Any]) -> dict[str, Any]:
    sequence, contents = survey(Scene(load_scenario(tables), None, None), job.options, job.sequence, job.values)
    gc.collect()
    paths = LAYOUTS[job.options.format](job.options).drive_paths(job.sequence)
    return {"sequence": sequence.to_bytes(), "files": {paths[name]: content for name, content in contents.items()}}


_OWN = Worker()
#: On a cluster, the workers of each thread last as long as their export's input files.
_BY_BUNDLE: "weakref.WeakKeyDictionary[InputBundle, dict[int, Worker]]" = weakref.WeakKeyDictionary()


def work(job: SurveyJob | FramesJob, bundle: InputBundle | None = None) -> dict[str, Any]:
    """For a pool: a process of its own, or with a bundle a thread of a cluster."""
    if bundle:  # its warnings go to the cluster's log, since catching them is not safe among threads
        return _BY_BUNDLE.setdefault(bundle, {}).setdefault(threading.get_ident(), Worker()).work(job, bundle)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        result = _OWN.work(job)
    return result | {"warnings": sorted({str(one.message) for one in caught if one.category is InputWarning})}
