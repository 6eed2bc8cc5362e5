import { Command } from 'commander';
import { subscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import { OPENED_FILES } from '../sources/disk.js';
import { addAuditCommand } from './audit/command.js';
import { addBenchCommand } from './bench/command.js';
import { addCasesCommands } from './cases/command.js';
import { addEstimateCommand } from './estimate/command.js';
import { addEmbedCommand } from './embed/command.js';
import { addGenerateCommand } from './generate/command.js';
import { addNumericsCommand } from './numerics/command.js';
import { noteRead, noteWrite } from './output/overlap.js';
import { onStdoutError, reportFailure, STDOUT, write } from './output/stdout.js';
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
  .configureOutput({ writeOut: write })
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

process.stdout.on('error', onStdoutError);
// Notes that cannot be shown must not end a long run.
process.stderr.on('error', () => {});
noteWrite(STDOUT, 'to standard output');
subscribe(OPENED_FILES, (path) => noteRead(path as string));
program.hook('preAction', async (_, command) => {
  const { model, compare = [] } = command.opts<{ model?: string; compare?: string[] }>();
  if (model !== undefined) [model, ...compare].forEach((await import('./output/cached-models.js')).noteCacheOf);
});

await program.parseAsync().catch(reportFailure);
