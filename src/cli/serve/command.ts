import type { Command } from 'commander';
import { integerFrom } from '../options.js';

export const DEFAULT_PORT = 8420;
export const parsePort = integerFrom(0, 65535);

export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('serve the benchmark and chat pages on localhost')
    .option('--port <port>', 'the port, or 0 for any free one', parsePort, DEFAULT_PORT)
    .action(async ({ port }: { port: number }) => (await import('./run.js')).serve(port));
}
