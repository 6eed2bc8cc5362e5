// The matmul of each weight format on the best build, in GOP/s, by default and with wideVectors.
import { FORMATS } from '../release/matmul.js';
import { MACHINE, printTable } from '../support/data.js';
import { figure, median } from '../support/interleave.js';
import { inRounds, inTurn, withSides } from '../support/sides.js';

const ROUNDS = 5;
const ROW_COUNTS = [128, 4, 1];
const KINDS = [...FORMATS.map((format) => [format, format === 'dense' ? 'f32' : 'int8-block']), ['int4', 'f32']];

await withSides(['default', 'wide'], new URL('../release/side.js', import.meta.url), async (sides) => {
  const { builds, operations: routes } = await sides.default.describe();
  const rows = [];
  for (const [format, activations] of KINDS) {
    const row = { Weights: activations === 'f32' ? `${format}, f32` : format };
    const cells = [];
    for (const m of ROW_COUNTS) {
      const name = `${builds[0]} ${format} ${activations} M=${m}`;
      const { default: prepared } = await inTurn(sides, (side) => side.prepare(name, { builds, operations: routes }));
      cells.push([m, prepared.operations, await inRounds(sides, ROUNDS, (side) => side.time())]);
    }
    for (const side of Object.keys(sides)) {
      for (const [m, operations, times] of cells)
        row[`${side}, M = ${m}`] = figure(operations / median(times[side]) / 1e6);
    }
    rows.push(row);
  }
  console.log(`${MACHINE}, ${builds[0]}, one thread\n`);
  printTable(rows);
});
