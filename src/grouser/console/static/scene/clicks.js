// Chooses the loose object that is clicked in the 3D view.

import { THREE } from "/libraries/three.js";
import { choose, looseBodies } from "/picking.js";
import { gap } from "/routes.js";

const DRAG = 4; // pixels that the mouse moves, beyond which it turns the view
const NEAR = 14; // pixels from an object's middle within which it is hit, however small it looks

/** The object under a pixel, or else the nearest one beside it. */
function bodyAt({ camera, entities, eyes }, canvas, /** @type {Vector} */ [x, y]) {
  const [width, height] = [canvas.clientWidth / (eyes.stereo === "pair" ? 2 : 1), canvas.clientHeight];
  const pointer = new THREE.Vector2((2 * (x % width)) / width - 1, 1 - (2 * y) / height);
  const ray = new THREE.Raycaster();
  ray.setFromCamera(pointer, camera);
  const hits = looseBodies().flatMap((body) => {
    const mesh = entities.meshOf(body);
    if (!mesh) return [];
    const middle = mesh.getWorldPosition(new THREE.Vector3()).project(camera);
    const off = Math.hypot(((middle.x - pointer.x) * width) / 2, ((middle.y - pointer.y) * height) / 2);
    const depth = ray.intersectObject(mesh)[0]?.distance ?? camera.far;
    return depth < camera.far || (off < NEAR && Math.abs(middle.z) < 1) ? [{ body, depth, off }] : [];
  });
  return hits.sort((one, other) => one.depth - other.depth || one.off - other.off)[0]?.body;
}

export function followClicks(stage, canvas) {
  const pixel = (event) => [event.offsetX, event.offsetY];
  let from = null;
  canvas.addEventListener("pointerdown", (event) => (from = event.button === 0 ? pixel(event) : null));
  canvas.addEventListener("pointerup", (event) => {
    if (from && gap(from, pixel(event)) <= DRAG) choose(bodyAt(stage, canvas, from), "scene");
    from = null;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons) canvas.style.cursor = bodyAt(stage, canvas, pixel(event)) ? "pointer" : "";
  });
}
