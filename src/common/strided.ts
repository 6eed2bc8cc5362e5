import { checkInteger, checkLength, wrongType } from './arguments.js';

/** A view of an array. A stride counts elements, and may be 0 or negative. */
export interface Strided {
  shape: readonly number[];
  strides: readonly number[];
  /** Of the first element. The default is 0. */
  offset?: number;
}

/** Checks that a view lies within an array x of `length`, and returns how many elements it has. */
export function checkStrided({ shape, strides, offset = 0 }: Strided, length: number): number {
  for (const [name, list] of Object.entries({ shape, strides })) {
    if (!Array.isArray(list)) throw wrongType(name, 'an array of integers', list);
  }
  checkLength('strides', strides.length, shape.length, 'shape.length');
  let [count, first, last] = [1, checkInteger('offset', offset, 0), offset];
  for (const [axis, size] of shape.entries()) {
    count *= checkInteger(`shape[${axis}]`, size, 0);
    const reach = (size - 1) * checkInteger(`strides[${axis}]`, strides[axis], 1 - 2 ** 31);
    if (reach < 0) first += reach;
    else last += reach;
  }
  if (count > 0 && (first < 0 || last >= length)) {
    throw new RangeError(
      `x must have the elements from ${first} to ${last} that the strides reach, got a length of ${length}`,
    );
  }
  return count;
}
