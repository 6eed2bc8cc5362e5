import { type Command, Option } from 'commander';
import { QUANTIZER_TYPES } from '../../encodings/ggml-encodings.js';
import { calibrationTokensOption, parseBudget, parseType } from '../numerics/flags.js';
import { commaList, integerFrom, simdOption, threadsOption, wideVectorsOption } from '../options.js';
import type { QuantizeFlags } from './run.js';

export function addQuantizeCommand(program: Command): void {
  const ids = commaList(integerFrom(0));
  program
    .command('quantize')
    .description('write a quantized GGUF file from a float one')
    .requiredOption('--model <source>', 'GGUF file in F16, BF16 or F32: path, URL or hub name')
    .requiredOption('--out <file>', 'the GGUF file to write')
    .option('--type <type>', `for every matrix but the head: ${QUANTIZER_TYPES.join(', ')}`, parseType)
    .addOption(new Option('--pure', 'with --type: for the head too').conflicts('budget'))
    .addOption(
      new Option(
        '--budget <size>',
        'choose a type for each matrix, for a file of at most this size, as in 100MB or 5bits',
      )
        .argParser(parseBudget)
        .conflicts('type'),
    )
    .option('--text <file>', 'calibration text, like what the model will read (default: a built-in one)')
    .addOption(new Option('--ids <list>', 'the same as token ids').argParser(ids).conflicts('text'))
    .addOption(calibrationTokensOption())
    .addOption(
      new Option('--probe-tokens <count>', 'with --budget: tokens on which each matrix is measured (default: 128)')
        .argParser(integerFrom(2))
        .conflicts('type'),
    )
    .option('--check-text <file>', 'other text, on which the result is measured (default: a built-in one)')
    .addOption(new Option('--check-ids <list>', 'the same as token ids').argParser(ids).conflicts('checkText'))
    .option('--check-tokens <count>', 'the most tokens of that text (default: 512)', integerFrom(2))
    .addOption(threadsOption().default('auto'))
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .action(async (flags: QuantizeFlags) => (await import('./run.js')).quantize(flags));
}
