import { Option, type Command } from 'commander';
import { POOLINGS } from '../../llm/embed/pooling.js';
import { parseQuantize } from '../generate/flags.js';
import { integerFrom, simdOption, threadsOption, wideVectorsOption } from '../options.js';
import type { EmbedFlags } from './run.js';

export function addEmbedCommand(program: Command): void {
  program
    .command('embed')
    .description('turn each line of text into a vector')
    .argument('[file]', 'one text a line (default: standard input)')
    .requiredOption('--model <source>', 'GGUF file or Hugging Face folder: path, URL, owner/name[/file.gguf]')
    .option(
      '--out <file>',
      'FILE.safetensors, or any other name for JSON lines (default: JSON lines on standard output)',
    )
    .option('--prefix <text>', 'goes before each text, as "query: " does for E5')
    .option('--parse-special', 'read the likes of [SEP] as special tokens, and not as text')
    .addOption(new Option('--pooling <mode>', "how tokens become one vector (default: the model's)").choices(POOLINGS))
    .option('--normalize', "scale each vector to length 1 (default: the model's choice)")
    .option('--no-normalize', 'do not')
    .option('--max-tokens <count>', "the longest text (default: the model's)", integerFrom(1))
    .option('--truncate', 'cut a longer text, which is otherwise refused')
    .option('--quantize <bits[:block]>', 'quantize on load, as in 8 or 4:64', parseQuantize)
    .addOption(threadsOption())
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .action(async (file: string | undefined, flags: EmbedFlags) => (await import('./run.js')).embed(file, flags));
}
