import { describe, expect, it } from 'vitest';
import { parseSafetensorsHeader, safetensorsHeaderEnd } from '../../src/formats/safetensors.js';

function file(header, dataBytes) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  const prefix = Buffer.alloc(8);
  prefix.writeBigUInt64LE(BigInt(json.length));
  return Buffer.concat([prefix, json, Buffer.alloc(dataBytes)]);
}

const HEADER = {
  b: { dtype: 'BF16', shape: [2, 3], data_offsets: [4, 16] },
  a: { dtype: 'F32', shape: [], data_offsets: [0, 4] },
  __metadata__: { format: 'pt' },
};

describe('safetensors header', () => {
  it('lists tensors in file order, with offsets from the start of the file', () => {
    const bytes = file(HEADER, 16);
    const end = safetensorsHeaderEnd(bytes, 'x');
    expect(end).toBe(bytes.length - 16);
    expect(parseSafetensorsHeader(bytes.subarray(0, end), 'x', bytes.length)).toEqual({
      metadata: { format: 'pt' },
      tensors: [
        { name: 'a', dtype: 'F32', shape: [], offset: end, byteLength: 4 },
        { name: 'b', dtype: 'BF16', shape: [2, 3], offset: end + 4, byteLength: 12 },
      ],
    });
  });

  it.each([
    ['a file shorter than its length field', Buffer.alloc(3), /x is cut off/],
    ['an absurd header length', Buffer.alloc(32, 0xff), /claims a header of 18446744073709551615 bytes/],
    ['a cut-off header', file(HEADER, 0).subarray(0, 40), /cut off/],
    ['cut-off data', file(HEADER, 15), /cut off/],
    ['a header that is not JSON', file('{"a":', 0), /not JSON/],
    ['a header that is a list', file('[1]', 0), /not a JSON object/],
    ['a negative size', file({ a: { dtype: 'U8', shape: [-1], data_offsets: [1, 0] } }, 1), /tensor a lacks/],
    ['a shape that disagrees', file({ a: { ...HEADER.a, shape: [2 ** 40] } }, 4), /4398046511104 bytes, but has 4/],
  ])('refuses %s', (_, bytes, message) => {
    expect(() => parseSafetensorsHeader(bytes, 'x')).toThrow(message);
  });
});
