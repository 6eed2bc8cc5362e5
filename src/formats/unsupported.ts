/** The file is sound, but holds what cannot be read or run. */
export class UnsupportedError extends Error {}
