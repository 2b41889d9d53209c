from .dynamics.plugins import ContactPoint as ContactPoint
from .dynamics.plugins import WheelForce as WheelForce
from .dynamics.plugins import WheelState as WheelState
from .interface.backend import Backend as Backend
from .interface.backend import RunEnded as RunEnded
from .interface.guidance import Order as Order
from .interface.legs import LegControl as LegControl
from .interface.messages import Briefing as Briefing
from .interface.messages import Calibration as Calibration
from .interface.messages import Frame as Frame
from .interface.messages import ImuReading as ImuReading
from .interface.messages import JointReading as JointReading
from .interface.rover import Rover as Rover
from .links.client import connect as connect
from .links.connection import LinkError as LinkError
from .links.watcher import watch as watch
from .operations.guidance import Guidance as Guidance
from .records.history import History as History
from .records.playback import open_recording as open_recording
from .rovers.load import load_rover as load_rover
from .simulation.scenario import Scenario as Scenario
from .simulation.scenario import load_scenario as load_scenario
from .simulation.simulation import Simulation as Simulation
from .studies.sweep.sweep import run_sweep as run_sweep
from .support.errors import GrouserError as GrouserError
from .support.errors import InputError as InputError

__version__: str
