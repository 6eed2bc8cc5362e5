import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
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
  out: string;
  op?: Operation[];
  seed: number;
}

function writeCase(folder: string, id: string, recipe: Recipe, tolerance: Required<Tolerance>): CaseEntry {
  const call = callOf(recipe);
  const { json, tensors } = splitArguments(call, recipe.shape);
  const { results, heldTo } = standardOf(call, recipe.shape, tolerance);
  const answers = results.flatMap(([name, expected]) => [
    { name: `expected.${name}`, dtype: 'F64', shape: expected.shape, data: expected.values },
    { name: `bound.${name}`, dtype: 'F64', shape: expected.shape, data: boundsOf(expected, heldTo) },
  ]);
  const file = `${id}.safetensors`;
  writeFileSync(join(folder, file), encodeSafetensors([...tensors, ...answers]));
  const { op, name, shape } = recipe;
  const outputs = Object.fromEntries(results.map(([output, expected]) => [output, expected.shape]));
  return { id, op, name, shape, file, arguments: json, outputFile: `${id}.out.safetensors`, outputs };
}

/** Outputs of earlier cases would be judged against the new inputs. */
function refuseStaleOutputs(folder: string): void {
  const stale = readdirSync(folder).find((file) => file.endsWith('.out.safetensors'));
  if (stale) throw new Error(`${folder} holds outputs of other cases, such as ${stale}; choose an empty folder`);
}

/** Returns how many cases it wrote. It replaces earlier cases, and never an index.json of another kind. */
export function writeCases(options: CaseOptions): number {
  const offered = checkSelection(options);
  const { out, seed, op: ops = offered } = options;
  const lacking = ops.find((op) => !offered.includes(op));
  if (lacking) throw new Error(`the given shapes have none of ${lacking}`);
  const tolerance = readTolerance(options);
  mkdirSync(out, { recursive: true });
  refuseStaleOutputs(out);
  if (existsSync(join(out, INDEX_FILE))) readIndex(out);
  const cases = [...new Set(ops)].flatMap((op) =>
    recipesOf(op, seed, tolerance, options).map((recipe, i) =>
      writeCase(out, `${op}-${String(i).padStart(3, '0')}`, recipe, tolerance),
    ),
  );
  writeFileSync(join(out, INDEX_FILE), `${JSON.stringify({ ...INDEX_HEADER, seed, ...tolerance, cases }, null, 2)}\n`);
  return cases.length;
}
