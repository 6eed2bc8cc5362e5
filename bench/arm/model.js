// From executed ARM code to cycles, by llvm-mca's model of a core. It assumes that every load hits the L1 cache and that
// every branch is predicted.
import { execFileSync } from 'node:child_process';

/** How many consecutive instructions of a function are simulated. The rest are taken to run at the same rate. */
const WINDOW = 12_000;
const TARGET = ['aarch64', '-mattr=+dotprod,+fullfp16'];

const llvm = (tool, flags, input) =>
  execFileSync(`llvm-${tool}-${process.env.LLVM_VERSION ?? 19}`, flags, {
    input,
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });

/** A map from each hexadecimal word to its text. */
function disassemble(blocks) {
  const words = [...new Set([...new Set(blocks)].flatMap((block) => block.words))];
  const bytesOf = (word) => word.match(/../g).reduce((bytes, byte) => `0x${byte} ${bytes}`, '');
  const output = llvm('mc', ['--disassemble', '-triple', ...TARGET], words.map(bytesOf).join('\n'));
  const lines = output.split('\n').filter((line) => /^\t[a-z]/.test(line));
  if (lines.length !== words.length) throw new Error(`llvm-mc read ${lines.length} of ${words.length} instructions`);
  return new Map(words.map((word, i) => [word, lines[i].trim().replace('\t', ' ')]));
}

function cyclesPerInstruction(instructions, cpu) {
  const start = Math.max(0, (instructions.length - WINDOW) >> 1);
  // llvm-mca gives a call a fixed 100 cycles, though the code that is called is counted by itself.
  const window = instructions.slice(start, start + WINDOW).map((text) => text.replace(/^bl(r?) /, 'b$1 '));
  const flags = [`-mcpu=${cpu}`, '-iterations=1', '-instruction-info=false', '-resource-pressure=false'];
  const report = llvm('mca', ['-mtriple', ...TARGET, ...flags], window.join('\n').replaceAll(/^ret$/gm, 'br x30'));
  return Number(/Total Cycles:\s+(\d+)/.exec(report)[1]) / window.length;
}

/** The instructions that ran, by address, each with how often. */
function listing(blocks, texts) {
  const counts = new Map();
  for (const [block, runs] of Map.groupBy(blocks, (each) => each)) {
    block.words.forEach((word, i) => {
      const offset = block.address + 4 * i - block.func.start;
      counts.set(offset, { text: texts.get(word), runs: runs.length + (counts.get(offset)?.runs ?? 0) });
    });
  }
  const lines = [...counts].sort(([a], [b]) => a - b);
  return lines.map(
    ([offset, { text, runs }]) => `${String(runs).padStart(7)} ${offset.toString(16).padStart(5)}  ${text}`,
  );
}

/** Each function's executed instructions, cycles on each CPU, and code. The one that executed the most is first. */
export function modelFunctions(blocks, cpus) {
  const texts = disassemble(blocks);
  const functions = [...Map.groupBy(blocks, ({ func }) => func)].map(([{ name }, own]) => {
    const executed = own.flatMap(({ words }) => words.map((word) => texts.get(word)));
    const cycles = cpus.map((cpu) => executed.length * cyclesPerInstruction(executed, cpu));
    return { name, instructions: executed.length, cycles, code: listing(own, texts) };
  });
  return functions.sort((a, b) => b.instructions - a.instructions);
}
