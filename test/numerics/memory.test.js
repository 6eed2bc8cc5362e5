import { expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { checkFloatModel } from '../../src/numerics/float-model.ts';
import { setupOf } from '../../src/numerics/setup.ts';
import { StandIns } from '../../src/numerics/stand-ins.ts';
import { nk } from '../llm/helpers.js';

test('stand-ins that do not all fit take turns, and stay the same', () => {
  const random = new Random(1);
  const infos = [512, 256, 256, 256, 128].map((rows, i) => ({ name: `layers.${i}.q`, group: 'q', rows, cols: 64 }));
  const originals = new Map(
    infos.map(({ name, rows, cols }) => [name, nk.pack({ rows, cols, data: random.floats(rows * cols) })]),
  );
  const { plans } = setupOf({ half: {} }, infos);
  const before = nk.memoryUsage().usedBytes;
  const valuesWithin = (room) => {
    const standIns = new StandIns(nk, originals, plans, before + room);
    const values = [...infos, ...infos].map(({ name }) => {
      const [[piece]] = standIns.get(name).pieces;
      expect(nk.memoryUsage().usedBytes - before).toBeLessThanOrEqual(room);
      return Buffer.from(nk.dequantizeBlocks(piece).buffer).toString('base64');
    });
    standIns.dispose();
    expect(nk.memoryUsage().usedBytes).toBe(before);
    return values;
  };
  for (const room of [70_000, 110_000, 150_000]) expect(valuesWithin(room)).toEqual(valuesWithin(1e9));
});

test('a model that is too large gets advice that can be followed', () => {
  const config = { vocabSize: 128256, hiddenSize: 2048 };
  const check = (type, weightBytes) => () =>
    checkFloatModel({ config, tensorTypes: { [type]: 1 }, weightBytes, sessionBytes: 1e8, unsupported: [] });
  expect(check('BF16', 2.48e9)).not.toThrow();
  expect(check('F32', 4.95e9)).toThrow(/take 4.61 GiB.*a copy of the model in F16 or BF16 would fit/);
  expect(check('BF16', 6.4e9)).toThrow(/measure a smaller model of its family, of up to 1.8 billion weights/);
});
