// The Sun, its shadows, and the sky.

import { THREE } from "/libraries/three.js";

const LOWEST_SUN = 0.17; // the sine of the elevation to which a lower Sun is raised, so that the ground can be read
const SHADOW_REACH = 13; // in the rover's radii
const GROUND_GREY = 0.2; // the brightness at which level ground is shown
const [DAY_FILL, NIGHT_FILL] = [0.17, 0.3]; // of that. In shadow, more light comes from all round, for the same reason.

export class Sky extends THREE.Group {
  #sun = new THREE.DirectionalLight();
  #fill = new THREE.HemisphereLight("#fff", "#555");

  constructor(scene, { soil, sky }, radius) {
    super();
    const reach = (this.reach = SHADOW_REACH * radius);
    this.exposure = (Math.PI * GROUND_GREY) / Math.max(...soil) ** 0.85;
    this.#sun.castShadow = true;
    this.#sun.shadow.mapSize.set(2048, 2048);
    const box = { left: -reach, right: reach, top: reach, bottom: -reach, near: reach, far: 5 * reach };
    Object.assign(this.#sun.shadow.camera, box);
    this.add(this.#sun, this.#sun.target, this.#fill);
    this.color = new THREE.Color(...sky).multiplyScalar(0.45 / Math.max(...sky, 0.01));
    scene.fog = new THREE.Fog(this.color, 45 * radius, 100 * radius);
  }

  /** Takes a message of the topic "light". All that is in view is as sunlit as the rover is. */
  setLight({ sun: [x, y, z], sunlit }) {
    const rise = Math.max(z, LOWEST_SUN);
    this.#sun.position.set(x, y, rise).setLength(3 * this.reach);
    this.#sun.intensity = (sunlit * 0.8 * this.exposure) / rise ** 0.7;
    this.#fill.intensity = this.exposure * THREE.MathUtils.lerp(NIGHT_FILL, DAY_FILL, sunlit);
  }
}
