// Arrays as the server packs them: in base64, and some also compressed.

/** A typed array of the class `Kind`. */
export function decode(text, Kind) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Kind(bytes.buffer);
}

/** The same for an array that was compressed with zlib. */
export async function inflate(text, Kind) {
  const stream = new Blob([decode(text, Uint8Array)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Kind(await new Response(stream).arrayBuffer());
}
