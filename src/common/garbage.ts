const MORE_THAN_ANY_MACHINE_HAS = 2 ** 52;

export function tryAllocating(bytes: number): ArrayBuffer | undefined {
  try {
    return new ArrayBuffer(bytes);
  } catch {
    return undefined;
  }
}

/** V8 collects all garbage before it refuses a buffer. Other engines just refuse. */
export function collectGarbage(): void {
  tryAllocating(MORE_THAN_ANY_MACHINE_HAS);
}
