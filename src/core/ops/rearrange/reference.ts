import { checkOptions } from '../../../common/arguments.js';
import { checkStrided, type Strided } from '../../../common/strided.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';

export function rearrange(x: Numbers, options: Strided & IgnoresOut): Expected {
  const { shape, strides, offset = 0 } = checkOptions(options, ['shape', 'strides', 'offset', 'out']);
  const values = readNumbers('x', x);
  checkStrided(options, values.length);
  let places = [offset];
  shape.forEach((size, axis) => {
    places = places.flatMap((place) => Array.from({ length: size }, (_, i) => place + i * strides[axis]));
  });
  return exactly(
    Float64Array.from(places, (place) => values[place]),
    [...shape],
  );
}

/** What a backend is called with. */
export type Args = [x: Float32Array, options: Strided];
