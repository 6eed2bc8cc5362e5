import type { Command } from 'commander';

export function addNumericsCommand(program: Command): void {
  program.command('numerics');
}
