// Standing beside the rover in a headset, through WebXR.

import { h, toast } from "/dom.js";
import { latest, publish } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { gap, roverPlace } from "/routes.js";
import { stop } from "/stop.js";
import { Board } from "/xr/board.js";
import { ArmHandle, Pointer } from "/xr/pointers.js";

const BESIDE = -2.1; // rad from the rover's heading: on its right, and a little behind
const LEFT_BEHIND = 40; // the rover's radii, beyond which the viewer is moved up to it, where the ground is drawn
const FEATURES = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };

/** The room that the viewer stands in. WebXR's frame has y up and looks along −z, and the world's has z up. */
export class Headset extends THREE.Group {
  camera = new THREE.PerspectiveCamera();
  board = new Board((place) => this.stand(place));
  handle = new ArmHandle();

  constructor(stage) {
    super();
    this.stage = stage;
    Object.assign(this.camera, { near: 0.05, far: stage.camera.far });
    this.board.position.set(-0.45, 2.05, -0.95); // against the sky, clear of the rover
    this.board.rotation.set(0.12, 0.44, 0, "YXZ");
    this.add(this.camera, this.board);
    this.pointers = [0, 1].map((index) => new Pointer(this, index));
  }

  /** At a place, or else beside the rover, and facing it. The viewer never glides, since that sickens. */
  stand(place = undefined) {
    const { position, heading } = latest.now.rover;
    const away = Math.max(2.6 * this.stage.radius, 1.5);
    const [x, y] = place ?? [
      position[0] + away * Math.cos(heading + BESIDE),
      position[1] + away * Math.sin(heading + BESIDE),
    ];
    this.position.set(x, y, this.stage.terrain.height(x, y));
    this.rotation.set(Math.PI / 2, 0, Math.atan2(position[1] - y, position[0] - x) - Math.PI / 2, "ZYX");
  }

  stopEverything() {
    for (const pointer of this.pointers) pointer.drop();
    if (latest.setup.kind === "guided") stop();
  }

  async enter(onEnd) {
    const { scene, rover, eyes } = this.stage;
    const session = await navigator.xr.requestSession("immersive-vr", FEATURES);
    eyes.renderer.xr.enabled = true;
    await eyes.renderer.xr.setSession(session);
    scene.add(this);
    rover.add(this.handle);
    this.stand();
    eyes.renderer.setAnimationLoop((time) => this.#frame(time));
    session.addEventListener("end", () => {
      eyes.renderer.setAnimationLoop(null);
      eyes.renderer.xr.enabled = false;
      for (const part of [this, this.handle]) part.removeFromParent();
      for (const pointer of this.pointers) pointer.drop();
      onEnd();
    });
    return session;
  }

  #frame(time) {
    const { stage } = this;
    stage.pose(time);
    if (gap(this.position.toArray(), roverPlace()) > LEFT_BEHIND * stage.radius) this.stand();
    this.board.refresh();
    this.handle.follow();
    stage.scene.updateMatrixWorld();
    for (const pointer of this.pointers) pointer.update();
    stage.eyes.drawInHeadset(stage.scene, this.camera);
  }
}

/** It is shown only where the browser has a headset. `onEnd` is called when the viewer takes that off. */
export function headsetButton(stage, onEnd) {
  let [headset, session] = [null, null];
  const leave = () => (
    (session = null), button.setAttribute("aria-pressed", "false"), publish("headset", null), onEnd()
  );
  const onclick = async () => {
    if (session) return session.end();
    if (!stage.terrain.ready) return toast("The ground has yet to arrive. Try again in a moment.");
    try {
      session = await (headset ??= new Headset(stage)).enter(leave);
      button.setAttribute("aria-pressed", "true");
      publish("headset", headset);
    } catch (error) {
      toast(`The headset cannot be started: ${error.message}`);
    }
  };
  const button = h("button", { onclick, hidden: true, title: "Stand beside the rover" }, "Headset");
  navigator.xr?.isSessionSupported("immersive-vr").then(
    (isSupported) => (button.hidden = !isSupported),
    () => {}, // a browser's policy may forbid the question
  );
  return button;
}
