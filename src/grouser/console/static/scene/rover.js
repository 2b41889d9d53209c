// A model of the rover that is posed by its joints' positions.

import { THREE } from "/libraries/three.js";
import { unpackGeometry } from "/scene/meshes.js";

const vector = (values) => new THREE.Vector3(...values);

export class RoverModel extends THREE.Group {
  #joints = [];

  /** With a `tint`, it is a see-through ghost. */
  constructor(links, tint) {
    super();
    const looks = tint
      ? { color: tint, emissive: tint, emissiveIntensity: 0.35, transparent: true, opacity: 0.4 }
      : { vertexColors: true };
    const material = new THREE.MeshLambertMaterial({ flatShading: true, side: THREE.DoubleSide, ...looks });
    const made = new Map();
    for (const { name, parent, origin, joint, mesh } of links) {
      const part = new THREE.Mesh(unpackGeometry(mesh), material);
      const [holder, holderOrigin] = made.get(parent) ?? [this, vector([0, 0, 0])];
      part.castShadow = !tint;
      part.position.subVectors(vector(origin), holderOrigin);
      holder.add(part);
      made.set(name, [part, vector(origin)]);
      if (joint) this.#joints.push({ ...joint, part, axis: vector(joint.axis), rest: part.position.clone() });
    }
  }

  setJoints(positions) {
    for (const { name, kind, part, axis, rest } of this.#joints) {
      if (kind === "hinge") part.quaternion.setFromAxisAngle(axis, positions[name] ?? 0);
      else part.position.copy(rest).addScaledVector(axis, positions[name] ?? 0);
    }
  }

  /** Stands it on the terrain, `height` above the plane through the ground round it. */
  stand(terrain, [x, y], heading, height, reach) {
    const [east, west, north, south] = [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ].map(([u, v]) => terrain.height(x + u * reach, y + v * reach));
    const normal = vector([west - east, south - north, 2 * reach]).normalize();
    this.position.set(x, y, (east + west + north + south) / 4 + height);
    this.quaternion.setFromUnitVectors(THREE.Object3D.DEFAULT_UP, normal);
    this.rotateZ(heading);
  }
}
