// The ARM instructions that V8's optimized code really executes in a call, in order. qemu logs each block of code as it
// runs, so this needs to know nothing of a kernel's shape: untaken branches are left out, and every loop has its weight.
import { createReadStream, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { deno, emulate, WITH_SDOT } from '../../test/arm/engines.js';

/** V8 places wasm code below 2³⁸, and qemu the program and its libraries above. */
const WASM_ADDRESSES = '0..0x3fffffffff';

/** From the map that V8 writes for Linux perf. */
function readFunctions(folder) {
  const map = readdirSync(folder).find((name) => name.endsWith('.map'));
  const lines = readFileSync(join(folder, map), 'utf8').matchAll(/^(\w+) (\w+) JS:(.*)-\d+-turbofan$/gm);
  return [...lines].map(([, start, size, name]) => ({ name, start: parseInt(start, 16), size: parseInt(size, 16) }));
}

/** Yields each block as it runs: its address, its instructions as hexadecimal words, and its wasm function. */
async function* executedBlocks(log, functions) {
  const blocks = new Map();
  let translated;
  for await (const line of createInterface({ input: createReadStream(log) })) {
    if (line.startsWith('Trace')) {
      const block = blocks.get(parseInt(line.split('/')[1], 16));
      if (!block) throw new Error("qemu's log lacks the code that ran; it needs a qemu built with Capstone");
      if (block.func) yield block;
    } else if (line.startsWith('IN:')) {
      translated = undefined;
    } else if (line.startsWith('0x')) {
      const [at, word] = line.split(/:?\s+/);
      const address = Number(at);
      if (!translated) {
        const func = functions.find(({ start, size }) => address >= start && address < start + size);
        blocks.set(address, (translated = { address, words: [], func }));
      }
      translated.words.push(word);
    }
  }
}

/** The blocks that ran between each pair of markers. */
async function splitCalls(blocks) {
  const calls = [];
  let current;
  for await (const block of blocks) {
    if (!block.func.name.endsWith('marker')) current?.push(block);
    else if (block.address !== block.func.start) continue;
    else if (current) current = undefined;
    else calls.push((current = []));
  }
  return calls;
}

/** For each case, the blocks of wasm that its call executed, those that round the activations too. */
export async function traceMatmuls(job) {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-arm-'));
  try {
    const log = join(folder, 'trace.log');
    const engine = deno(['--no-liftoff,--perf-basic-prof,--perf-basic-prof-path=.']);
    const guest = (answers) => [join(import.meta.dirname, 'guest.js'), JSON.stringify({ ...job, answers })];
    const answers = JSON.parse(await emulate(WITH_SDOT, [...deno(), ...guest()]));
    await emulate(WITH_SDOT, [...engine, ...guest(answers)], {
      cwd: folder,
      qemuFlags: ['-d', 'in_asm,exec,nochain', '-dfilter', WASM_ADDRESSES, '-D', log],
    });
    const calls = await splitCalls(executedBlocks(log, readFunctions(folder)));
    if (calls.length !== job.cases.length)
      throw new Error(`the trace has ${calls.length} of ${job.cases.length} calls`);
    return calls;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
