// The Sun, its shadows, and the sky.

import { THREE } from "/libraries/three.js";

const LOWEST_SUN = 0.17; // the sine of the elevation to which a lower Sun is raised, so that the ground can be read
const SHADOW_REACH = 13; // in the rover's radii
const GROUND_GREY = 0.2; // the brightness at which level ground is shown

export class Sky extends THREE.Group {
  constructor(scene, { sun: [x, y, z], soil, sky }, radius) {
    super();
    const rise = Math.max(z, LOWEST_SUN);
    const exposure = (Math.PI * GROUND_GREY) / Math.max(...soil) ** 0.85;
    const sun = new THREE.DirectionalLight("#fff", (0.8 * exposure) / rise ** 0.7);
    const reach = SHADOW_REACH * radius;
    sun.position.set(x, y, rise).setLength(3 * reach);
    sun.castShadow = true;
    sun.shadow.mapSize.set(2048, 2048);
    Object.assign(sun.shadow.camera, {
      left: -reach,
      right: reach,
      top: reach,
      bottom: -reach,
      near: reach,
      far: 5 * reach,
    });
    this.add(sun, sun.target, new THREE.HemisphereLight("#fff", "#888", 0.17 * exposure));
    this.color = new THREE.Color(...sky).multiplyScalar(0.45 / Math.max(...sky, 0.01));
    scene.fog = new THREE.Fog(this.color, 45 * radius, 100 * radius);
  }
}
