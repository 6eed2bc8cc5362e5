// The files of a folder of cases.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { encodeSafetensors } from '../../formats/safetensors-writer.js';
import { boundsOf, readTolerance, type Tolerance } from '../../oracle/bounds.js';
import { callOf, recipesOf, type Recipe, type Selection } from '../../reference/recipes.js';
import { standardOf } from '../../reference/judge.js';
import type { Operation } from '../../reference/operations.js';
import { checkSelection } from '../../reference/selection.js';
import { splitArguments } from './arguments.js';
import { INDEX_FILE, INDEX_HEADER, readIndex, type CaseEntry } from './case-index.js';

export interface CaseOptions extends Tolerance, Selection {
  op?: Operation[];
  seed: number;
}

export interface CaseFiles {
  count: number;
  /** Each is made when it is asked for. The index comes last. */
  files: Iterable<[name: string, content: string | Uint8Array]>;
}

function encodeCase(id: string, recipe: Recipe, tolerance: Required<Tolerance>): [CaseEntry, Uint8Array] {
  const call = callOf(recipe);
  const { json, tensors } = splitArguments(call, recipe.shape);
  const { results, heldTo } = standardOf(call, recipe.shape, tolerance);
  const answers = results.flatMap(([name, expected]) => [
    { name: `expected.${name}`, dtype: 'F64', shape: expected.shape, data: expected.values },
    { name: `bound.${name}`, dtype: 'F64', shape: expected.shape, data: boundsOf(expected, heldTo) },
  ]);
  const file = `${id}.safetensors`;
  const { op, name, shape } = recipe;
  const outputs = Object.fromEntries(results.map(([output, expected]) => [output, expected.shape]));
  const entry = { id, op, name, shape, file, arguments: json, outputFile: `${id}.out.safetensors`, outputs };
  return [entry, encodeSafetensors([...tensors, ...answers])];
}

export const isCaseFile = (name: string): boolean => name === INDEX_FILE || /^\w+-\d+\.safetensors$/.test(name);

/** New cases may replace earlier ones, but never an index.json of another kind. */
export function checkFolder(folder: string): void {
  // They would be judged against the new inputs.
  const stale = readdirSync(folder).find((file) => file.endsWith('.out.safetensors'));
  if (stale) throw new Error(`${folder} holds outputs of other cases, such as ${stale}; choose an empty folder`);
  if (existsSync(join(folder, INDEX_FILE))) readIndex(folder);
}

export function caseFiles(options: CaseOptions): CaseFiles {
  const offered = checkSelection(options);
  const { seed, op: ops = offered } = options;
  const lacking = ops.find((op) => !offered.includes(op));
  if (lacking) throw new Error(`the given shapes have none of ${lacking}`);
  const tolerance = readTolerance(options);
  const recipes = [...new Set(ops)].flatMap((op) =>
    recipesOf(op, seed, tolerance, options).map((recipe, i) => ({ id: `${op}-${String(i).padStart(3, '0')}`, recipe })),
  );
  function* files(): CaseFiles['files'] {
    const cases: CaseEntry[] = [];
    for (const { id, recipe } of recipes) {
      const [entry, bytes] = encodeCase(id, recipe, tolerance);
      cases.push(entry);
      yield [entry.file, bytes];
    }
    yield [INDEX_FILE, `${JSON.stringify({ ...INDEX_HEADER, seed, ...tolerance, cases }, null, 2)}\n`];
  }
  return { count: recipes.length, files: files() };
}
