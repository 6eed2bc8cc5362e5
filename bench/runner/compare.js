// A row of the table of whole models: by default and with wideVectors, beside native llama.cpp.
import { figure, median, speedUps } from '../support/interleave.js';
import { withSides } from '../support/sides.js';
import { hasLlamaBench, llamaBench } from './llama-bench.js';
import { DECODED, raceDecode, racePrefill, RUNNER, withModel } from './race.js';

/** A round of a long prompt takes many seconds, and so averages out noise by itself. */
const LONG_PROMPT = 512;

/** `native: false` leaves out llama.cpp. The rest of the row are options of our runner. */
export const compareRow = ({ file, prompt = 128, native = true, ...options }, rounds) =>
  withSides(['default', 'wide'], RUNNER, async (ours) => {
    const sides = { ...ours, ...(native && hasLlamaBench() && { native: llamaBench() }) };
    const turns = prompt > LONG_PROMPT ? Math.ceil(rounds / 5) : rounds;
    const [prefill, decode] = await withModel(sides, file, options, async () => [
      await racePrefill(sides, prompt, turns),
      await raceDecode(sides, prompt, turns),
    ]);
    const rate = (tokens, times) => figure((1000 * tokens) / median(times));
    const rates = (side) => (sides[side] ? `${rate(prompt, prefill[side])} / ${rate(DECODED, decode[side])}` : '');
    const ratios = (side) =>
      sides[side] && sides.native
        ? [prefill, decode].map((times) => median(speedUps(times[side], times.native)).toFixed(2)).join(' / ')
        : '';
    return {
      'Default, tokens/s': rates('default'),
      'Wide, tokens/s': rates('wide'),
      'llama.cpp, tokens/s': rates('native'),
      'Default over llama.cpp': ratios('default'),
      'Wide over llama.cpp': ratios('wide'),
    };
  });
