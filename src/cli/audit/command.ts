import type { Command } from 'commander';
import { OPERATIONS } from '../../tools/bench/choices.js';
import { commaList, formatOption, integerFrom, oneOf, simdOption } from '../options.js';
import type { AuditFlags } from './run.js';

const MAX_RANDOM_CASES = 100_000;

export function addAuditCommand(program: Command): void {
  program
    .command('audit')
    .description('count the instructions that the shipped kernels execute, and check every estimate against them')
    .option('--random <count>', 'draw this many shapes in place of the fixed matrix', integerFrom(1, MAX_RANDOM_CASES))
    .option('--seed <integer>', 'for --random', integerFrom(0, 2 ** 32 - 1), 1)
    .option('--op <list>', 'only these operations', commaList(oneOf(OPERATIONS)))
    .addOption(simdOption('only this build; auto is each that the engine has'))
    .option('--perf', "also read the CPU's float counters with Linux perf")
    .addOption(formatOption())
    .action(async (flags: AuditFlags) => (await import('./run.js')).audit(flags));
}
