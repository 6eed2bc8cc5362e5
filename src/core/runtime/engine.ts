// What can be known of the JavaScript engine.

/** Only V8 starts the message of a module that does not compile in this way. Bun has a `process.versions.v8` too. */
export function isV8(): boolean {
  try {
    return !new WebAssembly.Module(new Uint8Array());
  } catch (error) {
    return (error as Error).message.startsWith('WebAssembly.Module(): ');
  }
}

/** False in a browser, which does not tell. Node 20 has V8 11.3, Node 22 has 12.4, and Node 24 has 13.6. */
export const isV8Before = (version: number): boolean =>
  parseFloat(globalThis.process?.versions?.v8) < version && isV8();
