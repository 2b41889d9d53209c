// Draws a scene for one eye or two, as a whole or as one panel of a wall. A slow machine draws fewer frames.

import { options } from "/feed.js";
import { THREE } from "/libraries/three.js";

const EYE_SHARE = 1 / 45; // of the distance to the rover that the eyes are apart, which is easy to fuse
const SLOW_FRAME = 40; // ms
const REST = 8; // times the length of a slow frame; without a graphics card, the simulation needs the processor more

function hasGraphicsCard() {
  const gl = document.createElement("canvas").getContext("webgl2");
  const about = gl.getExtension("WEBGL_debug_renderer_info");
  return !/swiftshader|llvmpipe|software|basic render/i.test(
    gl.getParameter(about?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER),
  );
}

export class Eyes {
  stereo = options.get("stereo") ?? "mono";
  #pair = new THREE.StereoCamera();
  #fence = null;
  #began = 0;
  #restUntil = 0;

  constructor(canvas) {
    this.isFast = hasGraphicsCard();
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: this.isFast });
    this.renderer.shadowMap.enabled = true;
    this.renderer.shadowMap.autoUpdate = this.renderer.autoClear = false;
    this.renderer.state.buffers.color.setMask(true); // three.js would do this in the first frame, over the anaglyph's mask
    this.panels = THREE.MathUtils.clamp(Math.round(Number(options.get("of"))) || 1, 1, 16);
    this.panel = THREE.MathUtils.clamp(Math.round(Number(options.get("part"))) || 1, 1, this.panels);
  }

  get #gl() {
    return /** @type {WebGL2RenderingContext} */ (this.renderer.getContext());
  }

  /** Whether the last frame is done, and the rest after a slow one is over. An urgent frame skips that rest. */
  isFree(urgent) {
    const gl = this.#gl;
    if (this.#fence) {
      if (gl.getSyncParameter(this.#fence, gl.SYNC_STATUS) === gl.UNSIGNALED) return false;
      gl.deleteSync(this.#fence);
      const took = performance.now() - this.#began;
      [this.#fence, this.#restUntil] = [
        null,
        performance.now() + (took > SLOW_FRAME ? Math.min(REST * took, 2000) : 0),
      ];
    }
    return urgent || performance.now() >= this.#restUntil;
  }

  draw(scene, camera, distance) {
    const { renderer } = this;
    const gl = this.#gl;
    const { width, height } = renderer.domElement;
    const columns = this.stereo === "pair" ? 2 : 1;
    this.#began = performance.now();
    Object.assign(camera, { aspect: (this.panels * width) / columns / height, focus: distance });
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
    this.#pair.eyeSep = this.stereo === "mono" ? 0 : EYE_SHARE * distance;
    this.#pair.update(camera);
    renderer.shadowMap.needsUpdate = true;
    renderer.clear();
    [this.#pair.cameraL, this.#pair.cameraR].slice(0, this.stereo === "mono" ? 1 : 2).forEach((eye, side) => {
      renderer.setViewport(columns > 1 ? (side * width) / 2 : 0, 0, width / columns, height);
      this.#drawEye(scene, eye, side);
    });
    this.#fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
  }

  /** WebXR gives the eyes their places. */
  drawInHeadset(scene, camera) {
    this.renderer.shadowMap.needsUpdate = this.isFast;
    this.renderer.clear();
    this.renderer.render(scene, camera);
  }

  #drawEye(scene, eye, side) {
    const gl = this.#gl;
    const whole = eye.projectionMatrix.clone();
    const strip = new THREE.Matrix4().makeScale(this.panels, 1, 1).setPosition(this.panels + 1 - 2 * this.panel, 0, 0);
    eye.projectionMatrix.premultiply(strip);
    if (this.stereo === "anaglyph") gl.colorMask(!side, Boolean(side), Boolean(side), true);
    this.renderer.clearDepth();
    this.renderer.render(scene, eye);
    gl.colorMask(true, true, true, true);
    eye.projectionMatrix.copy(whole);
  }
}
