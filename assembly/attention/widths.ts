// The widths of a KV cache. `width` is the size of an element in bytes, and plain arrays count as floats.
//
//   width   Element   a head's scale
//     4       f32     none
//     2       i16     sqrt(Σ x²) / 32767
//     1       i8      max |x| / 127
//
// The kernels ask the functions here what a width is like, and attention.ts compiles its loops once for each Element.
// src/encodings/cache-widths.ts has the same rows.

/** Whether a head is kept as integers and a scale. */
// @inline
export function isScaled(width: u32): bool {
  return width != 4;
}

// @inline
export function largestCode(width: u32): f32 {
  return <f32>((1 << (8 * width - 1)) - 1);
}

/**
 * Whether codes are so large that sums of their products could leave 32 bits. The scale then bounds the length of a head
 * (quantize.ts), and the step the sum of a run's shares (shares.ts). Otherwise each bounds only the largest element.
 */
// @inline
export function boundsSums(width: u32): bool {
  return width == 2;
}
