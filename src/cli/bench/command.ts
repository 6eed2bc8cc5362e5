import { type Command, InvalidArgumentError, Option } from 'commander';
import { ACTIVATIONS, OPERATIONS, WEIGHT_TYPES } from '../../tools/bench/choices.js';
import { MAX_BLOCK_SIZE } from '../../encodings/block-quantized.js';
import {
  commaList,
  formatOption,
  integerFrom,
  oneOf,
  simdOption,
  threadsOption,
  wideVectorsOption,
} from '../options.js';
import { DEFAULT_PORT, parsePort } from '../serve/command.js';
import type { BenchFlags } from './run.js';

function parseSize(text: string): number {
  if (/^0\d\d$/.test(text)) throw new InvalidArgumentError('A comma separates sizes, so write 4096 and not 4,096.');
  return integerFrom(1)(text);
}

export function addBenchCommand(program: Command): void {
  const sizes = commaList(parseSize);
  const runFlags = [
    'op',
    'm',
    'n',
    'k',
    'bits',
    'blockSize',
    'type',
    'activations',
    'model',
    'baseline',
    'simd',
    'threads',
    'wideVectors',
    'format',
  ];
  program
    .command('bench')
    .description('time the kernels; lists are comma-separated, and every combination is timed')
    .option('--op <list>', `operations (default: all): ${OPERATIONS.join(', ')}`, commaList(oneOf(OPERATIONS)))
    .option('--m <list>', 'rows of activations, or queries (default: 1,128)', sizes)
    .option('--n <list>', "rows of weights, or keys (default: a small Llama's)", sizes)
    .option('--k <list>', "columns (default: a small Llama's)", sizes)
    .option(
      '--bits <list>',
      '2, 4, 8, or 32 for dense floats (default: 4, and some dense)',
      commaList(oneOf([2, 4, 8, 32])),
    )
    .option('--block-size <list>', 'multiples of 16 (default: 32)', commaList(integerFrom(16, MAX_BLOCK_SIZE)))
    .option(
      '--type <list>',
      `GGUF's formats: ${WEIGHT_TYPES.join(', ')}`,
      commaList((text) => oneOf(WEIGHT_TYPES)(text.toUpperCase())),
    )
    .option('--activations <list>', `default: ${ACTIVATIONS.join(',')}`, commaList(oneOf(ACTIVATIONS)))
    .addOption(
      new Option(
        '--model <source>',
        "matmul on a model's weights, with errors: GGUF, safetensors or ONNX, by path, URL or hub name",
      ).conflicts(['n', 'k', 'type']),
    )
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .addOption(threadsOption())
    .addOption(formatOption())
    .option('--baseline <file>', "show the change against a saved run; with no case flags, time that run's cases")
    .addOption(
      new Option('--serve [port]', 'the same as "nibblekit serve"')
        .preset(String(DEFAULT_PORT))
        .argParser(parsePort)
        .conflicts(runFlags),
    )
    .action(async (flags: BenchFlags & { serve?: number }) =>
      flags.serve === undefined
        ? (await import('./run.js')).bench(flags)
        : (await import('../serve/run.js')).serve(flags.serve),
    );
}
