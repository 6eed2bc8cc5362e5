import { checkSelection } from '../../reference/selection.js';
import { type CompareOptions, compareOutputs } from '../../tools/cases/compare.js';
import { type CaseOptions, writeCases } from '../../tools/cases/write.js';
import { readJsonFile } from '../text-file.js';

export interface CasesFlags extends Omit<CaseOptions, 'shapes' | 'model'> {
  shapes?: string;
  model?: string;
}

export interface CompareFlags extends CompareOptions {
  format: 'table' | 'json';
}

const readShapes = (path: string) =>
  readJsonFile<CaseOptions['shapes']>(path, 'shapes', (shapes) => (checkSelection({ shapes }), shapes));

export async function cases({ shapes, model, ...flags }: CasesFlags): Promise<void> {
  const count = writeCases({
    ...flags,
    shapes: shapes === undefined ? undefined : readShapes(shapes),
    model: model === undefined ? undefined : await (await import('./model.js')).modelSizes(model),
  });
  console.log(`Wrote ${count} cases to ${flags.out}; index.json lists them.`);
}

export function compare(casesFolder: string, outputsFolder: string, flags: CompareFlags): void {
  const report = compareOutputs(casesFolder, outputsFolder, flags);
  console.log(flags.format === 'json' ? JSON.stringify(report, null, 2) : report.toString());
  if (!report.ok) process.exitCode = 1;
}
