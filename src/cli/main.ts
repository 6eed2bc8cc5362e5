import { Command } from 'commander';
import { readFileSync } from 'node:fs';
import { addAuditCommand } from './audit/command.js';
import { addBenchCommand } from './bench/command.js';
import { addCasesCommands } from './cases/command.js';
import { addEstimateCommand } from './estimate/command.js';
import { addEmbedCommand } from './embed/command.js';
import { addGenerateCommand } from './generate/command.js';
import { addNumericsCommand } from './numerics/command.js';
import { addQuantizeCommand } from './quantize/command.js';
import { addServeCommand } from './serve/command.js';
import { addTraceCommands } from './trace/command.js';

const { version, description } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as {
  version: string;
  description: string;
};

const program = new Command('nibblekit')
  .description(description)
  .version(version)
  .showHelpAfterError('(--help lists the options)');
addBenchCommand(program);
addEstimateCommand(program);
addAuditCommand(program);
addCasesCommands(program);
addTraceCommands(program);
addGenerateCommand(program);
addEmbedCommand(program);
addNumericsCommand(program);
addQuantizeCommand(program);
addServeCommand(program);

// A reader that has seen enough, such as `head`, closes the pipe; that is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`nibblekit: ${error instanceof Error ? error.message : String(error)}\n`);
  process.exitCode = 1;
}
