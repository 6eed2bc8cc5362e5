// Feeds for text models, as transformers.js makes them.
import { decodeHalf } from '../../src/encodings/floats.ts';

export const int64 = (values, dims = [values.length]) => ({
  type: 'int64',
  dims,
  data: BigInt64Array.from(values, BigInt),
});
export const float32 = (values, dims = [values.length]) => ({ type: 'float32', dims, data: Float32Array.from(values) });

const matrix = (rows) => int64(rows.flat(), [rows.length, rows[0].length]);

/** Token ids and their mask. A row's ids depend on its length and on `seed` alone. */
export function paddedRows(lengths, side = 'right', seed = 0) {
  const pad = (row) => {
    const padding = new Array(Math.max(...lengths) - row.length).fill(0);
    return side === 'left' ? [...padding, ...row] : [...row, ...padding];
  };
  const ids = lengths.map((length) =>
    pad(Array.from({ length }, (_, i) => 3 + ((37 * i + 11 * length + 5 * seed) % 29))),
  );
  return { ids, mask: ids.map((row) => row.map((id) => +(id > 0))) };
}

const pick = ({ inputMetadata }, feeds) => Object.fromEntries(inputMetadata.map(({ name }) => [name, feeds[name]]));

export const encoderFeeds = (session, { ids, mask }) =>
  pick(session, {
    input_ids: matrix(ids),
    attention_mask: matrix(mask),
    token_type_ids: matrix(ids.map((row) => row.map((id) => id % 2))),
  });

/** Hands each step's `present.*` back as `past_key_values.*`. */
export class Conversation {
  mask;
  past = {};

  constructor(runner, { slidingSlots = 0 } = {}) {
    Object.assign(this, { runner, slidingSlots });
  }

  /** Another that goes on from the same point. */
  branch() {
    return Object.assign(new Conversation(this.runner), this, { past: { ...this.past } });
  }

  isWindowed(output) {
    const input = this.runner.inputMetadata.find(({ name }) => name === output.replace('present', 'past_key_values'));
    return input?.shape[2] === 'past_sliding_length';
  }

  async next({ ids, mask }) {
    const isFirst = !this.mask;
    this.mask = mask.map((row, i) => [...(this.mask?.[i] ?? []), ...row]);
    const positionsOf = (row) => row.map((_, i) => Math.max(0, row.slice(0, i + 1).reduce((a, b) => a + b) - 1));
    for (const { name, type, shape } of isFirst ? this.runner.inputMetadata : []) {
      if (!name.startsWith('past')) continue;
      const dims = [ids.length, shape[1], this.isWindowed(name) ? this.slidingSlots : 0, shape[3]];
      this.past[name] = {
        type,
        dims,
        data: new (type === 'float16' ? Uint16Array : Float32Array)(dims.reduce((a, b) => a * b)),
      };
    }
    const outputs = await this.runner.run(
      pick(this.runner, {
        ...this.past,
        input_ids: matrix(ids),
        attention_mask: matrix(this.mask),
        position_ids: matrix(this.mask.map((row) => positionsOf(row).slice(-ids[0].length))),
        use_cache_branch: { type: 'bool', dims: [1], data: Uint8Array.of(+!isFirst) },
      }),
    );
    for (const name in this.past) this.past[name] = outputs[name.replace('past_key_values', 'present')];
    return outputs;
  }
}

export const forPeer = (ort, feeds) =>
  Object.fromEntries(
    Object.entries(feeds).map(([name, { type, data, dims }]) => [name, new ort.Tensor(type, data, dims)]),
  );

const numbersOf = ({ type, data }) =>
  type === 'float16' && data instanceof Uint16Array ? Float32Array.from(data, (bits) => decodeHalf(bits)) : data;

/** The largest difference over the largest wanted value. `mask` leaves out the rows of padding. NaN if the shapes differ. */
export function errorOf(got, want, mask) {
  if (got.type !== want.type || `${got.dims}` !== `${want.dims}`) return NaN;
  const [values, wanted, counts, width] = [numbersOf(got), numbersOf(want), mask?.flat(), want.dims.at(-1)];
  let [error, largest] = [0, 0];
  for (let i = 0; i < wanted.length; i++) {
    if (counts && !counts[Math.floor(i / width)]) continue;
    error = Math.max(error, Math.abs(Number(values[i]) - Number(wanted[i])));
    largest = Math.max(largest, Math.abs(Number(wanted[i])));
  }
  return error && error / largest;
}
