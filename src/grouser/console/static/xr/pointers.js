// What a controller or a tracked hand does. A trigger and a pinch are both WebXR's "select".

import { chosenArm, commandArm } from "/arm.js";
import { color } from "/dom.js";
import { latest, publish } from "/feed.js";
import { THREE } from "/libraries/three.js";

const RAY = 3; // m, of a ray that meets nothing
const WITHIN_REACH = 0.12; // m from the arm's handle, within which a hand takes it without pointing
const LEAST_JOG = 0.01; // m

const ball = (radius, ink) =>
  new THREE.Mesh(new THREE.SphereGeometry(radius, 12, 8), new THREE.MeshBasicMaterial({ color: color(ink) }));

/** The ball at the arm's tool. It is dragged to where the tool is to go. */
export class ArmHandle extends THREE.Group {
  /** In the chassis frame. */
  shift = new THREE.Vector3();

  constructor() {
    super();
    const looks = { transparent: true, opacity: 0.6, depthTest: false };
    this.ball = ball(0.06, "accent");
    Object.assign(this.ball.material, looks);
    this.add(this.ball);
  }

  follow() {
    this.visible = latest.setup.kind === "guided" && Boolean(chosenArm()) && latest.seat.in_control;
    if (this.visible) this.position.fromArray(latest.now.rover.arms[latest.arm].position).add(this.shift);
  }
}

export class Pointer {
  /** What it took hold of at the start of a select. */
  #held = null;
  #raycaster = new THREE.Raycaster();
  isSelecting = false;

  /** @param {import("/xr/headset.js").Headset} headset */
  constructor(headset, index) {
    const { xr } = headset.stage.eyes.renderer;
    this.headset = headset;
    this.space = xr.getController(index);
    this.hand = xr.getHand(index);
    const ends = [new THREE.Vector3(), new THREE.Vector3(0, 0, -1)];
    const ink = new THREE.LineBasicMaterial({ color: color("accent"), depthTest: false, transparent: true });
    this.beam = Object.assign(new THREE.Line(new THREE.BufferGeometry().setFromPoints(ends), ink), {
      renderOrder: 2e6,
    });
    this.space.add(this.beam, ball(0.012, "text"));
    this.space.addEventListener("selectstart", () => this.#begin());
    this.space.addEventListener("selectend", () => this.#end());
    this.space.addEventListener("squeezestart", () => headset.stopEverything());
    this.space.addEventListener("disconnected", () => ((this.isSelecting = false), this.drop()));
    headset.add(this.space, this.hand);
  }

  /** Called for each frame. */
  update() {
    for (const joint of Object.values(this.hand.joints)) if (!joint.children.length) joint.add(ball(0.007, "text"));
    if (!this.space.visible) return;
    const { handle, stage } = this.headset;
    if (this.#held?.from) {
      handle.shift.subVectors(stage.rover.worldToLocal(this.#place()), this.#held.from);
      return;
    }
    this.beam.scale.z = this.#aim()?.distance ?? RAY;
  }

  /** Lets go without doing anything. */
  drop() {
    if (this.#held?.from) this.headset.handle.shift.set(0, 0, 0);
    this.#held = null;
  }

  #place() {
    return this.space.getWorldPosition(new THREE.Vector3());
  }

  /** The board comes first, since it is drawn over all else. */
  #aim() {
    const { board, handle, stage } = this.headset;
    this.space.updateWorldMatrix(true, false);
    this.#raycaster.setFromXRController(this.space);
    const [plate] = this.#raycaster.intersectObjects(board.children);
    if (plate) return { distance: plate.distance, cell: plate.object.userData };
    if (handle.visible) {
      const near = handle.getWorldPosition(new THREE.Vector3()).distanceTo(this.#place());
      if (near < WITHIN_REACH || this.#raycaster.intersectObject(handle.ball).length) return { distance: near, handle };
    }
    return stage.terrain.meet(this.#raycaster.ray);
  }

  #begin() {
    this.isSelecting = true;
    const hit = this.#aim();
    if (hit?.cell?.isUrgent || this.headset.pointers.every(({ isSelecting }) => isSelecting))
      this.headset.stopEverything();
    else this.#held = hit?.handle ? { from: this.headset.stage.rover.worldToLocal(this.#place()) } : hit;
  }

  /** Nothing but a stop is done before the end of a select, so that a second hand can still overrule it. */
  #end() {
    const [held, shift] = [this.#held, this.headset.handle.shift.clone()];
    this.isSelecting = false;
    this.drop();
    if (held?.from && shift.length() > LEAST_JOG)
      commandArm("jog", { shift: shift.toArray().map((by) => +by.toFixed(3)) });
    else if (held?.cell && String(held.cell.lines) === String(this.#aim()?.cell?.lines)) held.cell.press?.();
    else if (held?.place && latest.setup.kind === "guided") publish("draft", [held.place]);
  }
}
