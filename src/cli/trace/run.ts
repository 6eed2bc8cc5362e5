import { loadModel, traceModel, type Model, type QuantizeOptions } from '../../llm/index.js';
import { compareTrace, type CompareTraceOptions } from '../../reference/index.js';
import { readBytes } from '../../tools/cases/tensor-file.js';
import { type KernelFlags, startKernels } from '../kernels.js';
import { megabytesOf, sourceOptions } from '../model-source.js';
import { destinationOf } from '../output/destination.js';
import { noteRead } from '../output/overlap.js';
import { print } from '../output/stdout.js';
import { writeWhole } from '../output/whole.js';
import { Progress } from '../progress.js';
import { readStandardInput } from '../text-file.js';

export interface TraceFlags extends KernelFlags {
  model: string;
  prompt?: string;
  ids?: number[];
  chat?: boolean;
  parseSpecial?: boolean;
  out: string;
  context?: number;
  quantize?: QuantizeOptions;
}

export interface CompareFlags extends CompareTraceOptions {
  all?: boolean;
  format: 'table' | 'json';
}

const encode = (model: Model, content: string, { chat, parseSpecial = false }: TraceFlags): number[] =>
  chat ? model.encodeChat([{ role: 'user', content }], {}, { parseSpecial }) : model.encode(content, { parseSpecial });

export async function trace(flags: TraceFlags): Promise<void> {
  const { quantize, out } = flags;
  if (flags.prompt === undefined && !flags.ids) throw new Error('give a --prompt, or token ids with --ids');
  const destination = destinationOf(out);
  const prompt = flags.prompt === '-' ? await readStandardInput() : (flags.prompt ?? '');
  const kernels = await startKernels(flags);
  const progress = new Progress();
  try {
    const model = await loadModel(flags.model, {
      ...{ kernels, quantize, contextLength: flags.context, ...sourceOptions(flags.model) },
      onProgress: ({ loaded, total }) => progress.update(`loading, ${megabytesOf(loaded, total)}`, loaded, total),
    });
    progress.clear();
    const ids = flags.ids ?? encode(model, prompt, flags);
    const bytes = await traceModel(model, ids);
    await writeWhole((put) => put(destination, bytes));
    print(`Wrote the steps of ${ids.length} tokens to ${out} (${(bytes.length / 1e6).toFixed(1)} MB).`);
  } finally {
    progress.clear();
    kernels.dispose();
  }
}

export function compare(tracePath: string, dumpPath: string, { all, format, ...options }: CompareFlags): void {
  for (const path of [tracePath, dumpPath]) noteRead(path);
  const report = compareTrace(readBytes(tracePath), readBytes(dumpPath), options);
  print(format === 'json' ? JSON.stringify(report, undefined, 2) : report.toString({ all }));
  if (!report.ok) process.exitCode = 1;
}
