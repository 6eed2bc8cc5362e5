import { Option, type Command } from 'commander';
import { DEFAULT_MARGIN, TRACE_PRECISIONS } from '../../reference/trace/compare.js';
import { parseQuantize } from '../generate/flags.js';
import { commaList, finiteNumber, integerFrom, simdOption, threadsOption, wideVectorsOption } from '../options.js';
import type { CompareFlags, TraceFlags } from './run.js';

export function addTraceCommands(program: Command): void {
  program
    .command('trace')
    .description('write the output of each step of each layer, to find where a port of the model diverges')
    .requiredOption('--model <source>', 'GGUF file or Hugging Face folder: path, URL or hub name')
    .option('--prompt <text>', 'the text to run; "-" reads standard input')
    .addOption(
      new Option('--ids <list>', 'token ids in place of a prompt')
        .argParser(commaList(integerFrom(0)))
        .conflicts(['prompt', 'chat', 'parseSpecial']),
    )
    .option('--chat', "put the prompt through the model's chat template")
    .option('--parse-special', 'read the likes of <s> in the prompt as special tokens, and not as text')
    .requiredOption('--out <file>', 'the safetensors file to write')
    .option('--context <tokens>', "context length (default: 2048, or the model's maximum if less)", integerFrom(1))
    .option('--quantize <bits[:block]>', 'quantize on load, as in 4, 8:64 or 4:channel', parseQuantize)
    .addOption(threadsOption())
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .action(async (flags: TraceFlags) => (await import('./run.js')).trace(flags));

  program
    .command('compare-trace')
    .description("name the first step at which a port's dump departs from a trace")
    .argument('<trace>', 'the file that `trace` wrote')
    .argument('<dump>', "a safetensors file with any of the trace's steps, under the same names")
    .addOption(
      new Option('--precision <type>', 'what the port computes in (default: told from its values)').choices(
        TRACE_PRECISIONS,
      ),
    )
    .option(
      '--margin <factor>',
      'how many times the error of rounding alone a step may be off',
      finiteNumber,
      DEFAULT_MARGIN,
    )
    .option('--ignore <names>', 'tensors of the dump that are no steps', commaList(String))
    .option('--all', 'list every step')
    .addOption(new Option('--format <format>', 'how to print the report').choices(['table', 'json']).default('table'))
    .action(async (trace: string, dump: string, flags: CompareFlags) =>
      (await import('./run.js')).compare(trace, dump, flags),
    );
}
