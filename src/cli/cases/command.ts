import { Option, type Command } from 'commander';
import { PRECISIONS } from '../../oracle/bounds.js';
import { DEFAULT_SEED } from '../../reference/recipes.js';
import { OPERATIONS } from '../../reference/operations.js';
import { commaList, integerFrom, oneOf } from '../options.js';
import type { CasesFlags, CompareFlags } from './run.js';

const operationsOption = (): Option =>
  new Option('--op <names>', `only these operations: ${OPERATIONS.join(', ')}`).argParser(commaList(oneOf(OPERATIONS)));

export function addCasesCommands(program: Command): void {
  program
    .command('cases')
    .description('write hard cases and their expected outputs as safetensors, for a harness in any language')
    .requiredOption('--out <folder>', 'where to write them')
    .addOption(operationsOption())
    .option('--seed <number>', 'seed of the inputs', integerFrom(0, 2 ** 32 - 1), DEFAULT_SEED)
    .addOption(new Option('--precision <type>', 'what the kernels compute in').choices(PRECISIONS).default('f32'))
    .addOption(new Option('--accumulate <type>', 'what they sum in (default: the precision)').choices(PRECISIONS))
    .option('--no-large', 'leave out the cases at the sizes of real models, which take most of the space')
    .option('--shapes <file>', 'your own shapes in place of the usual cases, as JSON: { "matmul": [{ "m": 1, ... }] }')
    .option('--model <source>', "a model's shapes in place of the usual cases: a file, folder, URL or hub name")
    .action(async (flags: CasesFlags) => (await import('./run.js')).cases(flags));

  program
    .command('compare')
    .description('judge the outputs that a harness wrote for those cases')
    .argument('<cases>', 'the folder that `cases` wrote')
    .argument('[outputs]', 'the folder of the .out.safetensors files (default: the same)')
    .addOption(operationsOption())
    .option('--allow-missing', 'count a case with no output file as skipped')
    .addOption(new Option('--format <format>', 'how to print the report').choices(['table', 'json']).default('table'))
    .action(async (cases: string, outputs: string | undefined, flags: CompareFlags) =>
      (await import('./run.js')).compare(cases, outputs ?? cases, flags),
    );
}
