// Meshes as the server packs them.

import { THREE } from "/libraries/three.js";
import { decode } from "/packed.js";

export function unpackGeometry({ points, faces, colors }) {
  return new THREE.BufferGeometry()
    .setAttribute("position", new THREE.BufferAttribute(decode(points, Float32Array), 3))
    .setAttribute("color", new THREE.BufferAttribute(decode(colors, Float32Array), 3))
    .setIndex(new THREE.BufferAttribute(decode(faces, Uint32Array), 1));
}

/** Two triangles for each cell of a grid of vertices that is stored row by row. */
export function gridFaces(columns, rows) {
  const faces = [];
  for (let row = 0; row < rows - 1; row++) {
    for (let corner = row * columns; corner < (row + 1) * columns - 1; corner++) {
      faces.push(corner, corner + 1, corner + columns + 1, corner, corner + columns + 1, corner + columns);
    }
  }
  return faces;
}

/** The graphics card keeps a geometry until it is told to let go. */
export function setGeometry(mesh, geometry) {
  mesh.geometry.dispose();
  mesh.geometry = geometry;
}
