import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkSelection } from '../../reference/selection.js';
import { type CompareOptions, compareOutputs } from '../../tools/cases/compare.js';
import { caseFiles, type CaseOptions, checkFolder, isCaseFile } from '../../tools/cases/write.js';
import { cannotWrite, destinationOf } from '../output/destination.js';
import { removeLeftovers } from '../output/drafts.js';
import { print } from '../output/stdout.js';
import { writeWhole } from '../output/whole.js';
import { readJsonFile } from '../text-file.js';

export interface CasesFlags extends Omit<CaseOptions, 'shapes' | 'model'> {
  out: string;
  shapes?: string;
  model?: string;
}

export interface CompareFlags extends CompareOptions {
  format: 'table' | 'json';
}

const readShapes = (path: string) =>
  readJsonFile<CaseOptions['shapes']>(path, 'shapes', (shapes) => (checkSelection({ shapes }), shapes));

export async function cases({ out, shapes, model, ...flags }: CasesFlags): Promise<void> {
  const { count, files } = caseFiles({
    ...flags,
    shapes: shapes === undefined ? undefined : readShapes(shapes),
    model: model === undefined ? undefined : await (await import('./model.js')).modelSizes(model),
  });
  try {
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw cannotWrite(out, error);
  }
  checkFolder(out);
  removeLeftovers(out, isCaseFile);
  await writeWhole(async (put) => {
    for (const [name, content] of files) await put(destinationOf(join(out, name)), content);
  });
  print(`Wrote ${count} cases to ${out}; index.json lists them.`);
}

export function compare(casesFolder: string, outputsFolder: string, flags: CompareFlags): void {
  const report = compareOutputs(casesFolder, outputsFolder, flags);
  print(flags.format === 'json' ? JSON.stringify(report, null, 2) : report.toString());
  if (!report.ok) process.exitCode = 1;
}
