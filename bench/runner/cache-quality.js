// What a narrower KV cache costs: KL(f32 cache ‖ that cache) over the last tokens of a long text, with float weights.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadModel } from 'nibblekit/llm';
import { releaseFolder } from '../support/release.js';

const SCORED = 128;

/** The last release's manual, which never changes. */
function longText() {
  const folder = join(releaseFolder(), 'docs');
  const pages = readdirSync(folder).filter((name) => name.endsWith('.md'));
  const text = pages.toSorted().map((name) => readFileSync(join(folder, name), 'utf8'));
  return text.join('\n').replace(/^\|.*\n/gm, '');
}

/** Makes the last two channels of every key `factor` times as large, and those of the queries as much smaller. */
const withOutliers = (factor) => (step, run) => {
  if (step.kind === 'attention') {
    const { headDim } = step.options;
    const [keys, queries] = [step.key.data, step.query.data];
    for (const channel of [headDim - 2, headDim - 1]) {
      for (let at = channel; at < keys.length; at += headDim) keys[at] *= factor;
      for (let at = channel; at < queries.length; at += headDim) queries[at] /= factor;
    }
  }
  run();
};

function logSoftmax(logits) {
  const top = logits.reduce((a, b) => Math.max(a, b));
  const offset = top + Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0));
  return Float64Array.from(logits, (logit) => logit - offset);
}

async function lastRows(file, position, cacheBits, outliers) {
  const model = await loadModel(file, { cacheBits, contextLength: position });
  const ids = model.encode(longText()).slice(0, position);
  const session = outliers ? model.watchedSession(withOutliers(outliers)) : model.session();
  await session.forward(ids.slice(0, -SCORED));
  const logits = await session.forward(ids.slice(-SCORED), { logits: 'all' });
  const { vocabSize } = model.config;
  model.dispose();
  return Array.from({ length: SCORED }, (_, row) =>
    logSoftmax(logits.subarray(row * vocabSize, (row + 1) * vocabSize)),
  );
}

const likeliest = (row) => row.reduce((best, value, i) => (value > row[best] ? i : best), 0);
const references = new Map();

/** `outliers` is a power of two, so that it changes no bit with the f32 cache. */
export async function measureCacheQuality({ file, position = 2000, outliers }) {
  const key = `${position} ${file}`;
  if (!references.has(key)) references.set(key, await lastRows(file, position, 32));
  const wanted = references.get(key);
  const row = {};
  for (const bits of [16, 8]) {
    const got = await lastRows(file, position, bits, outliers);
    const divergences = wanted.map((p, i) =>
      p.reduce((sum, logP, id) => sum + Math.exp(logP) * (logP - got[i][id]), 0),
    );
    const same = wanted.filter((p, i) => likeliest(p) === likeliest(got[i])).length;
    const mean = divergences.reduce((a, b) => a + b) / SCORED;
    row[`${bits} bits`] = `KL ${mean.toExponential(1)}, same top token in ${same} of ${SCORED}`;
  }
  return row;
}
