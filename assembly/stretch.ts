// Kernels that work element by element split an array into stretches, which are their units of work.

// @shared
export const STRETCH: u32 = 64;

/** How many elements of an array of `length` lie in the units from `begin` to `end`, of `unit` elements each. */
// @inline
export function elementsIn(begin: u32, end: u32, unit: u32, length: u32): u32 {
  return min(end * unit, length) - begin * unit;
}
