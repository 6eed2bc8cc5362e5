// What people type for a model, before the loader takes a slip for a hub name or for a path on this site.

const DISK_PATH = /^(file:|[a-z]:[\\/]|~|\\\\)/i;

const isLoopback = (host: string): boolean => /^(localhost|127\.[\d.]+|\[::1\])([:/]|$)/i.test(host);

/** Throws with advice if `address` cannot be loaded as it stands. */
export function checkAddress(address: string): void {
  if (DISK_PATH.test(address)) throw new Error('A page cannot open a path on your disk. Use the file chooser instead.');
  if (!address.includes('/') && !/\.gguf$/i.test(address)) {
    throw new Error(`"${address}" is neither a URL nor a hub name. A hub name has two parts, as in owner/name.`);
  }
  if (location.protocol === 'https:' && /^http:\/\//i.test(address) && !isLoopback(address.slice('http://'.length))) {
    throw new Error('The browser does not let an https:// page download from http://. Use an https:// URL.');
  }
}

/** A short name for the model. A URL's query is left out, because it may hold a signature. */
export function nameOf(source: string | File[]): string {
  if (typeof source === 'string')
    return source
      .replace(/[?#].*/, '')
      .replace(/(\/(tree|resolve)\/main)?\/*$/, '')
      .replace(/.*\//, '');
  // In the order in which the loader prefers them.
  const names = source.map(({ name }) => name).sort();
  const ofFolder = names.includes('config.json') ? [/\.safetensors$/i] : [];
  const patterns = [...ofFolder, /^(?!.*(mmproj|imatrix)).*\.gguf$/i, /\.(gguf|safetensors)$/i];
  return patterns.flatMap((pattern) => names.filter((name) => pattern.test(name)))[0] ?? names[0];
}
