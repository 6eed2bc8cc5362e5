import assert from 'node:assert/strict';
import { median } from '../support/interleave.js';
import { generateAt } from './speed.js';

const ROUNDS = 3;
const TOKENS = 96;
const PROMPTS = {
  ordinary: 'Bees matter to farmers for several reasons. First,',
  repetitive: ['one', 'two', 'three'].map((name) => `const ${name} = document.getElementById('${name}');\n`).join(''),
};
const SHAPES = [
  { ngramSize: 4, windowSize: 5, verifications: 3 },
  { ngramSize: 4, windowSize: 0, verifications: 1 },
];

/** Each speed is a ratio to a greedy run just before it. */
export async function measureLookahead(model) {
  const session = model.session();
  for (const [kind, prompt] of Object.entries(PROMPTS)) {
    for (const lookahead of SHAPES) {
      const ratios = [];
      for (let round = 0; round < ROUNDS; round++) {
        const greedy = await generateAt(session, 0, prompt, { maxTokens: TOKENS });
        const ahead = await generateAt(session, 0, prompt, { maxTokens: TOKENS, lookahead });
        assert.deepEqual(ahead.made, greedy.made);
        ratios.push(ahead.decodeTokensPerSecond / greedy.decodeTokensPerSecond);
      }
      const result = `${session.stats.steps} steps for ${TOKENS} tokens, ${median(ratios).toFixed(2)}x the speed of greedy`;
      console.log(`lookahead ${Object.values(lookahead)} on ${kind} text: ${result}`);
    }
  }
  session.dispose();
}
