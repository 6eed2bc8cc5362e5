// npm run bench:runner -- [--model FILE | --llama-1b] [--threads N] [load] [speed] [long] [lookahead]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { createKernels } from 'nibblekit';
import { loadModel } from 'nibblekit/llm';
import { smollm2 } from '../../test/support/models-real.js';
import { LLAMA_3_2_1B, writeShapedGguf } from '../../test/support/models-shaped.js';
import { MACHINE } from '../support/data.js';
import { measureLookahead } from './lookahead.js';
import { measureLongContext, measureSpeed, withMatmulClock } from './speed.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: 'string' }, 'llama-1b': { type: 'boolean' }, threads: { type: 'string', default: '1' } },
});

async function shapedModel() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  await writeShapedGguf(join(folder, 'shaped.gguf'), LLAMA_3_2_1B);
  return join(folder, 'shaped.gguf');
}

function measureLoad(_, source) {
  const script = fileURLToPath(new URL('load.js', import.meta.url));
  const { loadMs, ...sizes } = JSON.parse(execFileSync(process.execPath, ['--expose-gc', script, source]));
  const [weights, tokenizer, session, peak] = ['weight', 'tokenizer', 'session', 'peak'].map((part) =>
    Math.round(sizes[`${part}Bytes`] / 1e6),
  );
  const ratio = (peak / (weights + tokenizer + session)).toFixed(2);
  console.log(
    `load ${loadMs.toFixed(0)} ms; in MB: weights ${weights}, tokenizer ${tokenizer}, session ${session}, peak ${peak} (${ratio}x)`,
  );
}

const MEASURES = { load: measureLoad, speed: measureSpeed, long: measureLongContext, lookahead: measureLookahead };
const chosen = positionals.length > 0 ? positionals : values['llama-1b'] ? ['load', 'speed'] : Object.keys(MEASURES);
const unknown = chosen.find((name) => !(name in MEASURES));
if (unknown) throw new Error(`there is no measure ${unknown}; choose from ${Object.keys(MEASURES).join(', ')}`);

const source = values['llama-1b'] ? await shapedModel() : (values.model ?? smollm2('q4_0'));
const kernels = await createKernels({ threads: Number(values.threads) });
const model = await loadModel(source, { kernels: withMatmulClock(kernels) });
console.log(`${MACHINE}, ${kernels.info.simd}, ${kernels.info.threads} thread(s)`);
for (const name of chosen) await MEASURES[name](model, source);
kernels.dispose();
