// Times today's package beside the last release, by default and with wideVectors, in interleaved rounds.
//
//   npm run bench:release                       the cases with a goal of their own
//   npm run bench:release -- --all              and every other route, on both builds
//   npm run bench:release -- 'Q4_K.*M=1$' rope  of all cases, those whose name matches a pattern; --list prints the names
import { parseArgs } from 'node:util';
import { smollm2 } from '../../test/support/models-real.js';
import { withModel } from '../runner/race.js';
import { checkAgreement, MACHINE, printTable } from '../support/data.js';
import { figure, median, speedUps, withQuartiles } from '../support/interleave.js';
import { RELEASE, releaseFolder } from '../support/release.js';
import { inRounds, inTurn, withSides } from '../support/sides.js';
import { allCases, goalCases } from './cases.js';
import { javaScriptShare, MODEL_CASES } from './models.js';

/** The sides may round activations in different blocks. As a share of the largest output. */
const TOLERANCE = 0.02;

const { values: flags, positionals: patterns } = parseArgs({
  options: { all: { type: 'boolean' }, list: { type: 'boolean' }, rounds: { type: 'string', default: '11' } },
  allowPositionals: true,
});
const rounds = Number(flags.rounds);
if (!(Number.isInteger(rounds) && rounds > 0)) throw new Error(`--rounds must be a count, got ${flags.rounds}`);

function chooseCases(release) {
  const calls = flags.all || patterns.length > 0 ? allCases(release) : goalCases(release.builds[0]);
  const hasModels = Boolean(process.env.NIBBLEKIT_MODELS);
  if (!hasModels) console.log('Whole models are left out: see test/support/models-setup.sh, and NIBBLEKIT_MODELS.');
  const isChosen = ({ name }) => patterns.length === 0 || patterns.some((pattern) => new RegExp(pattern).test(name));
  return [...calls, ...(hasModels ? MODEL_CASES : [])].filter(isChosen);
}

const verdict = (target, isMet) => `${target} ${isMet ? 'met' : 'missed'}`;

function speedRow({ name, targets, operations, tokens, isSmall }, times) {
  function speedOf(side) {
    const ms = median(times[side]);
    if (tokens) return `${figure((1000 * tokens) / ms)} tokens/s`;
    return operations && !isSmall ? `${figure(operations / ms / 1e6)} GOP/s` : `${figure(1000 * ms)} µs`;
  }
  const row = { case: name, release: speedOf('release') };
  for (const side of ['default', 'wide'].filter((each) => times[each])) {
    const ratios = speedUps(times[side], times.release);
    row[side] = speedOf(side);
    row[`${side}, ratio (quartiles)`] = withQuartiles(ratios);
    row[`${side}, target`] = targets[side] ? verdict(targets[side], median(ratios) >= targets[side]) : '';
  }
  return row;
}

async function measureCall(sides, entry, release) {
  const { release: theirs, ...ours } = await inTurn(sides, (side) => side.prepare(entry.name, release));
  if (theirs)
    for (const { result } of Object.values(ours)) checkAgreement(entry.name, result, theirs.result, TOLERANCE);
  return [speedRow(entry, await inRounds(sides, rounds, (side) => side.time()))];
}

const measureModel = (sides, entry) =>
  withModel(sides, smollm2(entry.type.toLowerCase()), entry.options ?? {}, async () => {
    const row = speedRow(entry, await entry.race(sides, rounds));
    const { name, mostJavaScript: most } = entry;
    if (!most) return [row];
    const shares = await inTurn(sides, javaScriptShare);
    const percent = (share) => `${(100 * share).toFixed(1)}%`;
    const target = verdict(percent(most), shares.default <= most);
    return [row, { case: `${name}, JavaScript`, ...(await inTurn(shares, percent)), 'default, target': target }];
  });

releaseFolder();
await withSides(['release', 'default', 'wide'], new URL('side.js', import.meta.url), async (sides) => {
  const release = await sides.release.describe();
  const cases = chooseCases(release);
  if (cases.length === 0) throw new Error('no case matches; --all --list prints their names');
  if (flags.list) return console.log(cases.map(({ name }) => name).join('\n'));
  console.log(`${MACHINE}, beside ${RELEASE}\n`);
  const rows = [];
  for (const entry of cases) {
    console.error(`timing ${entry.name}`);
    rows.push(...(await (entry.race ? measureModel(sides, entry) : measureCall(sides, entry, release))));
  }
  printTable(rows);
});
