// The topics of the page: those that the server sends, and those by which the page's parts share their state.

type Vector = number[];
type Figures = Record<string, number>;
/** A message whose fields are those of a Python class, in `interface/guidance.py` or `operations`. */
// biome-ignore lint/suspicious/noExplicitAny: Python checks these fields when it makes the message.
type Message = any;

/** The element that `h` makes of a name such as "input.number". */
type ElementOf<Name> = Name extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Name extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Name]
    : HTMLElement;

interface Setup {
  id: string;
  name: string;
  kind: "guided" | "watched" | "debrief";
  seat: "operator" | "instructor";
  shows: "estimate" | "delayed truth" | "truth";
  piloted: boolean;
  run?: number;
  guided?: string[];
  lidars?: string[];
  sun_moves?: boolean;
  map_resolution?: number;
  faults?: Record<string, string[]>;
  sites: { label: string; position: Vector; radius: number }[];
  others: { name: string; radius: number; has_wheels: boolean }[];
  world: { planet: string; size: Vector; sun: Vector; soil: Vector; rock: Vector; sky: Vector };
  rover: {
    key: string;
    name: string;
    radius: number;
    top_speed: number;
    can_crab: boolean;
    depth_range: Vector;
    wheels: { name: string; radius: number; width: number; center: Vector; steering: string | null }[];
    joints: { name: string; role: string; limits: Vector; axis: Vector; motor: boolean }[];
    cameras: { name: string; right_of: string | null }[];
    arms: { name: string; joints: string[]; reach: number; gripper: boolean; camera: string | null }[];
    power: { capacity: number; nodes: { name: string; field: string; limits: Vector | null }[] } | null;
  };
}

interface Lamp {
  level: number;
  position: Vector;
  direction: Vector;
  half_angle: number;
}

interface RoverState {
  time: number;
  position: Vector;
  orientation: Vector;
  heading: number;
  pitch: number;
  roll: number;
  speed: number;
  distance: number;
  energy: number;
  slip?: number;
  outcome: string | null;
  mode?: string;
  agenda?: string[];
  done?: string[];
  joints: Figures;
  wheels: { torque: number; slip?: number; sinkage?: number; load?: number }[];
  status?: Message;
  arms?: Record<string, Message>;
  lamps?: Record<string, Lamp>;
  power?: Figures | null;
}

interface CommandInFlight {
  text: string;
  arrival: number;
  count: number;
}

interface Now {
  time: number;
  rover: RoverState;
  /** The mode that was last ordered. The rover's own is in `rover`. */
  mode?: string;
  goal: Vector | null;
  ghost?: { position: Vector; heading: number } | null;
  belief?: RoverState | null;
  link?: { contact: boolean; reason: string; delay: number; waiting: number };
  in_flight?: CommandInFlight[];
  ordered_angles?: Figures;
  routes_are_current?: boolean;
  picked?: string | null;
  pace?: { speed: number; paused: boolean; attained: number };
  picture_times: Figures;
  fault?: string;
  /** How many times the run has gone back to a checkpoint. */
  returns?: number;
  /** In a debrief: the time that is asked for, and whether the replay has yet to reach it. */
  target?: number;
  is_seeking?: boolean;
}

interface Schedule {
  tasks: { name: string; position: Vector; duration: number; after: string[]; state: string | null; leg: Message }[];
  legs: Message[];
  length: number;
  time: number;
  wait: number;
  energy: number;
  excess: number;
  faults: string[];
  busy: boolean;
  is_sent: boolean;
  removed: string[];
}

interface LogEvent {
  time: number;
  kind: string;
  text: string;
  operator: string;
}

interface Topics {
  setup: Setup;
  now: Now;
  seat: {
    name: string;
    in_control: boolean;
    leads_windows: boolean;
    controller: string | null;
    viewers: number;
    panels: number;
  };
  reply: { id: number | null; error: string | null };
  ended: { text: string; goes_on: boolean; title?: string };
  plan: Message;
  request: Message;
  resolution: Message;
  chart: Message;
  streams: Message;
  soil: Message;
  schedule: Schedule;
  settings: { adjustable: Figures; radio: Message; checkpoints: { id: number; name: string; time: number }[] } | null;
  log: LogEvent[];
  fleet: { name: string; activity: string }[];
  others: { name: string; position: Vector; orientation: Vector; heading: number; joints: Figures }[];
  loose: string[];
  light: { sun: Vector; sunlit: number };
  outlook: { times: Vector; sunlit: Vector; contact: boolean[] };
  faults: { active: { time: number; target: string; kind: string }[]; waiting: string[] };
  instruction: { is_locked: boolean; is_held: boolean; sun: { azimuth_deg: number; elevation_deg: number } };
  timeline: {
    end: number;
    times: Vector;
    lines: Record<string, Vector>;
    events: LogEvent[];
    decisions: Message[];
    faults: Message[];
    outcome: string;
    success: boolean | null;
    reason: string | null;
  };
  orbit: { eye: Vector; target: Vector; stereo: string };
  plotted: [string, number][];
  ground: number;
  mapped: number | null;
  objects: ArrayBuffer;
  plots: ArrayBuffer;
  track: ArrayBuffer;
  [picture: `picture/${string}`]: ImageBitmap;
  [scan: `scan/${string}`]: ArrayBuffer;

  // The page's own.
  connected: boolean;
  pictures: number;
  tab: string;
  arm: string;
  step: number;
  figure: string;
  camera: string;
  stereo: string;
  gamepad: string | undefined;
  draft: Vector[];
  highlight: number | null;
  guess: Figures | null;
  chosen: { name: string; view?: string } | null;
  bodies: { number: number; shape: Message; position: Vector; orientation: Vector }[];
  hazards: { picture: OffscreenCanvas; origin: Vector; size: Vector } | null;
  headset: object | null;
  "camera view": { camera: string; stereo: string };
  "let go": boolean;
  "unsent stop": string | null;
}
