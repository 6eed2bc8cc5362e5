// Native llama.cpp, behind the functions of side.js. Each is a run of llama-bench with its defaults, among them a cache of half
// floats. It times itself, on random tokens, and samples nothing.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { llamaCppSource } from '../../test/support/models-real.js';

const program = () => join(llamaCppSource(), 'build/bin/llama-bench');

/** Its warm-up is the whole prompt once more, and a long prompt does not need one. */
const LONGEST_WARMED_PROMPT = 512;

export const hasLlamaBench = () => Boolean(process.env.NIBBLEKIT_MODELS) && existsSync(program());

export function llamaBench() {
  let settings;
  function time({ depth, prompt = 0, decoded = 0 }) {
    const flags = [...settings, '-d', depth, '-p', prompt, '-n', decoded, '-r', 1, '-o', 'json'];
    if (prompt > LONGEST_WARMED_PROMPT) flags.push('--no-warmup');
    const [{ avg_ns: ns }] = JSON.parse(execFileSync(program(), flags.map(String), { stdio: 'pipe' }));
    return ns / 1e6;
  }
  return {
    load: (file, { threads = 1 }) => void (settings = ['-m', file, '-t', threads]),
    prefill: (from, to) => time({ depth: from, prompt: to - from }),
    decode: (depth, decoded) => ({ ms: time({ depth, decoded }) }),
    unload() {},
  };
}
