// node examples/gpt2/generate.js [PROMPT] [MODEL]
import { createKernels } from 'nibblekit';
import { createSampler, loadTokenizer } from 'nibblekit/llm';
import { loadGpt2 } from './gpt2.js';

const [prompt = 'The Eiffel Tower is', source = 'openai-community/gpt2'] = process.argv.slice(2);
const nk = await createKernels({ threads: 'auto' });
const tokenizer = await loadTokenizer(source);
const { config, next } = await loadGpt2(nk, source, { bits: 8 });
const sampler = createSampler(nk, { temperature: 0.7, topK: 40, seed: 1 });

const tokens = tokenizer.encode(prompt);
const end = Math.min(tokens.length + 40, config.n_positions);
for (const token of tokens.slice(0, -1)) next(token);
while (tokens.length < end) {
  const token = sampler.pick(next(tokens.at(-1)));
  if (token === config.eos_token_id) break;
  tokens.push(token);
}
console.log(tokenizer.decode(tokens));
nk.dispose();
