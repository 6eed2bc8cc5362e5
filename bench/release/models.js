// The goals for SmolLM2-135M, with default options. Each `race` resolves to every side's ms in each round.
import { DECODED, raceDecode, raceLongPrefill, racePrefill } from '../runner/race.js';

const PROMPT = 128;
const LONG_PROMPT = 2000;

const prefill = (type) => ({
  name: `model ${type} prefill of ${PROMPT}`,
  type,
  targets: { default: 0.97, wide: 1.6 },
  tokens: PROMPT,
  race: (sides, rounds) => racePrefill(sides, PROMPT, rounds),
});

async function afterPrompt(sides, rounds) {
  await racePrefill(sides, PROMPT, 1);
  return raceDecode(sides, PROMPT, rounds);
}

const decode = { type: 'Q4_0', tokens: DECODED, race: afterPrompt };

export const MODEL_CASES = [
  ...['Q4_0', 'Q4_K_M', 'Q8_0'].map(prefill),
  {
    name: `model Q4_0 prefill of ${LONG_PROMPT}`,
    type: 'Q4_0',
    targets: { default: 0.97, wide: 1.5 },
    tokens: LONG_PROMPT,
    race: (sides) => raceLongPrefill(sides, LONG_PROMPT, 8),
  },
  { ...decode, name: 'model Q4_0 decode', targets: { default: 1.08, wide: 1.1 }, mostJavaScript: 0.04 },
  { ...decode, name: 'model Q4_0 decode, two threads', targets: { default: 1.15 }, options: { threads: 2 } },
];

/** Of a decode step, on one side that has run the prompt. */
export const javaScriptShare = (side) => side.javaScriptShare(PROMPT, 8 * DECODED);
