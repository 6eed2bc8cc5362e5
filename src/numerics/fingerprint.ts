/** 64 bits that tell apart the values that the lab's measurements depend on. Two FNV-style hashes; not for secrets. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify(value, (_, part: unknown) => (part instanceof Float32Array ? part.join() : part));
  let [a, b] = [0x811c9dc5, 0x9e3779b9];
  for (let i = 0; i < text.length; i++) {
    a = Math.imul(a ^ text.charCodeAt(i), 0x01000193);
    b = Math.imul(b ^ (b >>> 15) ^ text.charCodeAt(i), 0x85ebca6b);
  }
  return [a, b].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('');
}
