// The 3D view: an orbit round the rover. Further windows take theirs from the viewer in control.

import { STEREO_MODES } from "/cameras.js";
import { color, fitCanvas, h, iconButton, onlyOnChange, segmented, toast } from "/dom.js";
import { address, fetchJson, latest, on, onAny, options, publish, tell } from "/feed.js";
import "/hazards.js";
import { OrbitControls, THREE } from "/libraries/three.js";
import { pickBar } from "/picking.js";
import { ROUTE_TOPICS, gap } from "/routes.js";
import { Chart } from "/scene/chart.js";
import { followClicks } from "/scene/clicks.js";
import { Lamps, LidarPoints } from "/scene/devices.js";
import { Entities, approach } from "/scene/entities.js";
import { Eyes } from "/scene/eyes.js";
import { hud } from "/scene/hud.js";
import { Markings } from "/scene/markings.js";
import { RoverModel } from "/scene/rover.js";
import { Sky } from "/scene/sky.js";
import { Terrain } from "/scene/terrain.js";
import { sourceLabel } from "/source.js";
import { headsetButton } from "/xr/headset.js";

const BEHIND = [-6.4, -3.2, 3.0]; // where the eye starts, in the rover's radii and axes
const AIM_HEIGHT = 0.7; // in the rover's radii
const SMOOTHING = 60; // ms in which the model closes most of its gap to the newest pose
const ESTIMATE_SMOOTHING = 160; // ms; the pilot reports only five times a second
const APART = 0.05; // m and rad, within which a ghost would only blur the rover
const WALL_PANELS = 3;

THREE.Object3D.DEFAULT_UP.set(0, 0, 1);

class Stage {
  scene = new THREE.Scene();
  changed = true;
  marksChanged = true;
  turned = false;
  drawnAt = -Infinity;
  lamps = new Lamps();

  constructor(canvas, links) {
    const { rover, world } = latest.setup;
    this.radius = rover.radius;
    this.eyes = new Eyes(canvas);
    this.camera = new THREE.PerspectiveCamera(42, 1, 0.1 * this.radius, 400 * this.radius);
    this.terrain = new Terrain(world.soil, this.radius, () => (this.marksChanged = true));
    this.markings = new Markings(this.terrain);
    this.sky = new Sky(this.scene, world, this.radius);
    this.chart = new Chart(() => (this.changed = true));
    this.rover = new RoverModel(links, null);
    this.ghost = new RoverModel(links, color("ghost"));
    this.guess = new RoverModel(links, color("warn"));
    this.belief = new RoverModel(links, color("warn"));
    this.entities = new Entities();
    this.entities.loadRovers(() => (this.changed = true)).catch(() => {});
    this.scene.add(this.terrain, this.markings, this.sky, this.chart, this.entities);
    this.lidar = new LidarPoints(() => (this.changed = true));
    this.scene.add(this.rover.add(this.lamps), this.ghost, this.guess, this.belief, this.lidar);
    this.eyes.renderer.setClearColor(this.sky.color);
    // The orbit is about the origin, and is added to the rover's place when the camera is set.
    this.orbit = new OrbitControls(this.camera.clone(), canvas);
    Object.assign(this.orbit, {
      minDistance: 1.5 * this.radius,
      maxDistance: 60 * this.radius,
      screenSpacePanning: false,
    });
    this.orbit.addEventListener("change", () => (this.changed = this.turned = true));
    this.lookFromBehind();
  }

  lookFromBehind() {
    const { heading } = latest.now.rover;
    const eye = new THREE.Vector3()
      .fromArray(BEHIND)
      .multiplyScalar(this.radius)
      .applyAxisAngle(THREE.Object3D.DEFAULT_UP, heading);
    this.lookFrom({ eye: eye.toArray(), target: [0, 0, AIM_HEIGHT * this.radius] });
  }

  lookFrom({ eye, target }) {
    this.orbit.object.position.fromArray(eye);
    this.orbit.target.fromArray(target);
    this.orbit.update();
  }

  frame(time) {
    requestAnimationFrame((next) => this.frame(next));
    if (this.eyes.renderer.xr.isPresenting) return;
    if (!this.terrain.ready || !(this.changed || this.marksChanged) || !this.eyes.isFree(this.turned)) return;
    this.pose(time);
    const eye = this.camera.position.addVectors(this.rover.position, this.orbit.object.position);
    eye.z = Math.max(eye.z, this.terrain.height(eye.x, eye.y) + 0.3 * this.radius);
    this.camera.lookAt(this.rover.position.clone().add(this.orbit.target));
    this.eyes.draw(this.scene, this.camera, this.orbit.getDistance());
  }

  /** Brings all that is drawn up to a time of the page's clock. */
  pose(time) {
    const smoothing = latest.setup.shows === "estimate" ? ESTIMATE_SMOOTHING : SMOOTHING;
    if (this.marksChanged) this.markings.redraw();
    this.changed = this.#poseModels(1 - Math.exp((this.drawnAt - time) / smoothing));
    [this.marksChanged, this.turned, this.drawnAt] = [false, false, time];
    this.#poseGhosts();
    this.lamps.show(latest.now.rover.lamps ?? {}, this.sky.exposure);
    this.sky.position.copy(this.rover.position);
    this.terrain.visible = !this.chart.visible;
  }

  /** Returns whether any model has still some way to go. */
  #poseModels(share) {
    this.rover.setJoints(latest.now.rover.joints);
    return [approach(this.rover, latest.now.rover, share), this.entities.pose(share)].includes(true);
  }

  #poseGhosts() {
    const [{ ghost, belief, rover }, { request, guess }] = [latest.now, latest];
    const { wheels } = latest.setup.rover;
    const height = wheels.length ? wheels[0].radius - wheels[0].center[2] : this.radius;
    const show = (model, pose) => {
      model.visible =
        Boolean(pose) && Math.hypot(gap(pose.position, rover.position), pose.heading - rover.heading) > APART;
      if (!model.visible) return;
      model.stand(this.terrain, pose.position, pose.heading, height, 0.6 * this.radius);
      model.setJoints(pose.joints ?? rover.joints);
    };
    show(this.ghost, ghost);
    show(this.belief, belief);
    this.guess.visible = Boolean(guess && request);
    if (this.guess.visible) {
      const { heading } = request.measurements;
      this.guess.stand(this.terrain, request.position, heading, height, 0.6 * this.radius);
      this.guess.rotation.set(guess.roll, guess.pitch, heading, "ZYX");
      this.guess.setJoints({ ...rover.joints, ...guess });
    }
  }
}

function openWall() {
  const width = Math.floor(screen.availWidth / WALL_PANELS);
  const windows = Array.from({ length: WALL_PANELS }, (_, index) => {
    const url = address("/", { panel: "scene", part: index + 1, of: WALL_PANELS });
    return open(url, `wall ${index}`, `left=${index * width},top=0,width=${width},height=${width}`);
  });
  if (!windows.every(Boolean)) toast("Allow this page's pop-ups, so that every panel of the wall can open.");
}

/** A window of its own takes the orbit from the leading viewer, and the stereo too unless its address names one. */
function shareOrbit(stage, setStereo) {
  if (options.has("panel")) {
    const follow = onlyOnChange((stereo) => options.has("stereo") || setStereo(stereo));
    return on("orbit", (orbit) => (stage.lookFrom(orbit), follow(orbit.stereo)));
  }
  const { object, target } = stage.orbit;
  const share = () =>
    latest.seat.leads_windows &&
    latest.seat.panels &&
    tell("orbit", { eye: object.position.toArray(), target: target.toArray(), stereo: stage.eyes.stereo });
  stage.orbit.addEventListener("change", share);
  onAny(["seat", "stereo"], share);
}

function follow(stage) {
  const rounded = (values) => values.map((value) => Math.round(500 * value));
  const moved = onlyOnChange(() => (stage.changed = true));
  const redirected = onlyOnChange(() => (stage.marksChanged = true));
  on("now", ({ rover, ghost, belief, goal, routes_are_current }) => {
    stage.terrain.follow(rover.position).catch(() => {}); // the page says so when the connection is lost
    moved(
      rounded([
        ...rover.position,
        ...rover.orientation,
        ...Object.values(rover.joints),
        ...(ghost?.position ?? []),
        ...(belief?.position ?? []),
      ]),
      rover.lamps,
    );
    redirected(goal, routes_are_current, rover.status?.waypoints);
  });
  const othersMoved = onlyOnChange(() => (stage.changed = true));
  on("others", (others) =>
    othersMoved(others.map((one) => rounded([...one.position, ...one.orientation, ...Object.values(one.joints)]))),
  );
  on("bodies", () => (stage.changed = true));
  onAny(["ground", "mapped"], () => stage.terrain.refresh());
  on("light", (light) => (stage.sky.setLight(light), (stage.changed = true)));
  on("soil", (soil) => stage.terrain.setSoil(soil));
  onAny([...ROUTE_TOPICS, "track", "hazards", "guess"], () => (stage.marksChanged = true));
}

export async function startScene(panel, tools) {
  const canvas = h("canvas");
  panel.append(canvas, hud(), sourceLabel(), pickBar("scene"));
  if (!h("canvas").getContext("webgl2")) {
    canvas.replaceWith(
      h("p.absent", {}, "This browser has no WebGL 2, so there is no 3D view. Enlarge the map or a camera."),
    );
    return;
  }
  const stage = new Stage(canvas, await fetchJson(address("/rover")));
  const setStereo = (mode) => {
    stereo.show((stage.eyes.stereo = mode));
    stage.changed = stage.turned = true;
    publish("stereo", mode);
  };
  const stereo = segmented("Stereo view", STEREO_MODES, setStereo);
  const fit = fitCanvas(canvas, () => (stage.changed = stage.turned = true));
  setStereo(stage.eyes.stereo);
  tools.append(
    stereo,
    h("button.wall-button", { onclick: openWall, title: "Spread this view over three windows" }, "Wall"),
    options.has("panel") ? "" : headsetButton(stage, fit),
    stage.chart.button,
    stage.lidar.button,
    iconButton("centre", "Look from behind the rover", () => stage.lookFromBehind()),
  );
  follow(stage);
  followClicks(stage, canvas);
  shareOrbit(stage, setStereo);
  stage.frame(performance.now());
}
