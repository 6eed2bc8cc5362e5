import { extname } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { ACTIVATIONS } from '../../tools/bench/choices.js';
import { BIT_WIDTHS, MAX_BLOCK_SIZE } from '../../encodings/block-quantized.js';
import { WEIGHT_GROUPS } from '../../llm/weights.js';
import { commaList, integerFrom, oneOf, simdOption, threadsOption, wideVectorsOption } from '../options.js';
import type { NumericsFlags } from './run.js';
import { calibrationTokensOption, parseBudget, parseType } from './flags.js';

const EXPERIMENTS = ['sensitivity', 'fp16', 'norms', 'split', 'custom'] as const;
const EXTENSIONS = ['.json', '.csv', '.md', '.html'];

function addReport(path: string, earlier: string[] = []): string[] {
  if (!EXTENSIONS.includes(extname(path).toLowerCase()))
    throw new InvalidArgumentError(`Expected a name that ends in ${EXTENSIONS.join(', ')}.`);
  return [...earlier, path];
}

export function addNumericsCommand(program: Command): void {
  const ids = commaList(integerFrom(0));
  program
    .command('numerics')
    .description('measure what quantization and half floats do to a model')
    .requiredOption('--model <source>', 'float GGUF file or Hugging Face folder: path, URL or hub name')
    .option(
      '--run <list>',
      `experiments: ${EXPERIMENTS.join(', ')} (default: sensitivity,fp16)`,
      commaList(oneOf(EXPERIMENTS)),
    )
    .option(
      '--compare <source>',
      'score a quantized file of this model; may be repeated',
      (source, earlier: string[] = []) => [...earlier, source],
    )
    .option('--text <file>', 'UTF-8 text to feed (default: a built-in one)')
    .addOption(new Option('--ids <list>', 'token ids to feed').argParser(ids).conflicts('text'))
    .option('--max-tokens <count>', 'the most tokens to feed (default: 256, or all of --ids)', integerFrom(2))
    .option(
      '--by <list>',
      'group, layer, or file for --compare alone: what to change at a time (default: group; layer for --compare; both for HTML)',
      commaList(oneOf(['group', 'layer', 'file'])),
    )
    .option('--groups <list>', `among ${WEIGHT_GROUPS.join(', ')}, all`, commaList(oneOf([...WEIGHT_GROUPS, 'all'])))
    .option('--bits <bits>', '2, 4 or 8', oneOf(BIT_WIDTHS), 4)
    .option('--block-size <size>', 'a multiple of 16, or "channel" (default: 32; for split, channel)', (text) =>
      text === 'channel' ? text : integerFrom(16, MAX_BLOCK_SIZE)(text),
    )
    .option('--symmetric', 'quantize without zero points')
    .addOption(
      new Option('--type <type>', 'for sensitivity: a ggml type in place of those three, such as Q4_0')
        .argParser(parseType)
        .conflicts(['bits', 'blockSize', 'symmetric']),
    )
    .addOption(calibrationTokensOption())
    .addOption(
      new Option('--activations <form>', 'activations of quantized layers').choices(ACTIVATIONS).default('f32'),
    )
    .option('--accumulate-half', 'in fp16 and norms, sum in halves too (slow)')
    .option('--split-target <features>', 'the size of a piece (default: half the hidden size)', integerFrom(1))
    .option('--split-pieces <count>', 'the most pieces on an axis', integerFrom(1), 4)
    .option('--budget <size>', 'choose a type for each matrix within this size, as in 100MB or 6.5bits', parseBudget)
    .option('--recipe-out <file>', 'with --budget: write the recipe, for generate --recipe')
    .option('--check-text <file>', 'with --budget: the other text, on which the mix is measured')
    .addOption(new Option('--check-ids <list>', 'the same as token ids').argParser(ids).conflicts('checkText'))
    .option(
      '--element-limit <count>',
      "plan the longest prefill chunk for a device's buffer limit",
      integerFrom(1, 2 ** 50),
    )
    .option('--context <tokens>', "for --element-limit (default: the model's maximum)", integerFrom(1))
    .option('--out <file>', `write a report, by its ending ${EXTENSIONS.join(', ')}; may be repeated`, addReport)
    .addOption(threadsOption().default('auto'))
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .action(async (flags: NumericsFlags) => (await import('./run.js')).numerics(flags));
}
