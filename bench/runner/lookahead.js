import assert from 'node:assert/strict';
import { withQuartiles } from '../support/interleave.js';
import { startOurs, timeRun } from './runners.js';

const TOKENS = 96;
const PROMPTS = {
  ordinary: 'Bees matter to farmers for several reasons. First,',
  repetitive: ['one', 'two', 'three'].map((name) => `const ${name} = document.getElementById('${name}');\n`).join(''),
};

/** Each speed is a ratio to a greedy run just before it. */
export async function measureLookahead({ file, lookahead }, rounds) {
  const runner = await startOurs(file);
  const row = {};
  for (const [kind, prompt] of Object.entries(PROMPTS)) {
    const run = (options) => timeRun(runner, 0, prompt, TOKENS, { maxTokens: TOKENS, ...options });
    const ratios = [];
    for (let round = 0; round < rounds; round++) {
      const [greedy, ahead] = [await run(), await run({ lookahead })];
      assert.deepEqual(ahead.tokens, greedy.tokens);
      ratios.push(greedy.decodeMs / ahead.decodeMs);
    }
    row[`${kind} text, over greedy`] = `${withQuartiles(ratios)}, ${runner.session.stats.steps} steps for ${TOKENS}`;
  }
  runner.dispose();
  return row;
}
