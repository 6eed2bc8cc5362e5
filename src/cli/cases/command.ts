import type { Command } from 'commander';

export function addCasesCommands(program: Command): void {
  program.command('cases');
}
