// Rewrites a shipped binary so that each arithmetic instruction adds its lanes to a counter, and each kernel notes that
// it was entered. The counters are in the first kilobyte of memory, which the allocator never hands out.
import binaryen from 'binaryen';
import { createKernels, type Kernels } from '../index.js';
import { type Counts, type Rule, ruleFor } from './opcodes.js';

const COUNTERS = ['flops', 'intOps', 'addressOps'] as const;

export interface Executed extends Counts {
  /** The exported functions that were called. */
  kernels: string[];
}

export interface Counter {
  nk: Kernels;
  count<Result>(call: () => Result): { result: Result; executed: Executed };
}

const addTo = (slot: number, amount: number): string =>
  `(i64.store (i32.const ${8 * slot}) (i64.add (i64.load (i32.const ${8 * slot})) (i64.const ${amount})))`;

function countingFunction(opcode: string, { counter, amount, type, operands }: Rule): string {
  const indices = Array.from({ length: operands }, (_, index) => index);
  return `(func $count.${opcode} (param ${indices.map(() => type).join(' ')}) (result ${type})
    ${addTo(COUNTERS.indexOf(counter), amount)}
    (${opcode} ${indices.map((index) => `(local.get ${index})`).join(' ')}))`;
}

/** Puts `code` before the first instruction of a function. */
const prepend = (text: string, func: string, code: string): string =>
  text.replace(new RegExp(`^ \\(func \\$${func} .*\\n(?: {2}\\(local .*\\n)*`, 'm'), (header) => header + code);

function instrument(bytes: Uint8Array, dotForm: number | undefined) {
  const original = binaryen.readBinary(bytes);
  const helpers = new Map<string, string>();
  let text = original.emitText().replace(/\(([if]\d[\w.]+)(?=\s)/g, (opening, opcode: string) => {
    const rule = ruleFor(opcode);
    if (rule) helpers.set(opcode, countingFunction(opcode, rule));
    return rule ? `(call $count.${opcode}` : opening;
  });
  original.dispose();

  const exported = [...text.matchAll(/\(export "(\w+)" \(func \$(\w+)\)\)/g)];
  exported.forEach(([, name, func], index) => {
    const isForced = name === 'bestDotForm' && dotForm !== undefined;
    text = prepend(text, func, isForced ? `(return (i32.const ${dotForm}))` : addTo(COUNTERS.length + index, 1));
  });
  const module = binaryen.parseText(`${text.trimEnd().slice(0, -1)}${[...helpers.values()].join('\n')})`);
  const { SIMD128, RelaxedSIMD, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt } = binaryen.Features;
  module.setFeatures(SIMD128 | RelaxedSIMD | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt);
  const binary = module.emitBinary() as Uint8Array<ArrayBuffer>;
  module.dispose();
  return { binary, kernels: exported.map(([, name]) => name) };
}

/** `dotForm` overrides the kernels' own choice of integer dot product, so that one CPU can audit them all. */
export async function startCounter(bytes: Uint8Array, dotForm?: number): Promise<Counter> {
  const { binary, kernels } = instrument(bytes, dotForm);
  const nk = await createKernels({ module: await WebAssembly.compile(binary) });
  const anchor = nk.tensor(1);
  const slots = () => new BigUint64Array(anchor.data.buffer, 0, COUNTERS.length + kernels.length);
  return {
    nk,
    count(call) {
      slots().fill(0n);
      const result = call();
      const [flops, intOps, addressOps, ...entries] = Array.from(slots(), Number);
      return { result, executed: { flops, intOps, addressOps, kernels: kernels.filter((_, i) => entries[i] > 0) } };
    },
  };
}
