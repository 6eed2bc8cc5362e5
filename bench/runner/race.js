// Prefill and decode on several sides, which take turns so that a slow second falls on all alike.
import { inRounds, inTurn } from '../support/sides.js';

export const RUNNER = new URL('side.js', import.meta.url);
export const DECODED = 24;

/** Runs `use` while every side has the model loaded. `options` are those of loadModel, and `simd` and `threads`. */
export async function withModel(sides, file, options, use) {
  await inTurn(sides, (side) => side.load(file, options));
  const result = await use();
  await inTurn(sides, (side) => side.unload());
  return result;
}

/** Each side's ms in each round. */
export const racePrefill = (sides, prompt, rounds) => inRounds(sides, rounds, (side) => side.prefill(0, prompt));

/** One round, in which the sides take turns piece by piece. */
export async function raceLongPrefill(sides, prompt, pieces) {
  const edge = (piece) => Math.round((prompt * piece) / pieces);
  const times = await inRounds(sides, pieces, (side, piece) => side.prefill(edge(piece), edge(piece + 1)));
  return inTurn(times, (own) => [own.reduce((sum, ms) => sum + ms)]);
}

/** After a prefill of `prompt` tokens. The sides that tell their tokens must agree. */
export async function raceDecode(sides, prompt, rounds) {
  const runs = await inRounds(sides, rounds, (side) => side.decode(prompt, DECODED));
  const replies = new Set(Object.values(runs).flatMap((own) => own.flatMap(({ tokens }) => tokens?.join() ?? [])));
  if (replies.size > 1) console.log(`The sides decoded different tokens:\n${[...replies].join('\n')}`);
  return inTurn(runs, (own) => own.map(({ ms }) => ms));
}
