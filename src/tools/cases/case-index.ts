// index.json, which lists the cases of a folder.
import { join } from 'node:path';
import { checkChoice, checkInteger, checkObject, outOfRange, wrongType } from '../../common/arguments.js';
import { decodeText } from '../../common/text.js';
import { readTolerance, type Tolerance } from '../../oracle/bounds.js';
import type { Shape } from '../../oracle/cases/cases.js';
import { OPERATIONS, type Operation } from '../../reference/operations.js';
import { readBytes } from './tensor-file.js';

export const INDEX_FILE = 'index.json';
export const INDEX_HEADER = { format: 'nibblekit-cases', version: 1 };

export interface CaseEntry {
  id: string;
  op: Operation;
  name: string;
  shape: Shape;
  /** The inputs, with `expected.NAME` and `bound.NAME` for each output. */
  file: string;
  /** By name. Each array is `{ tensor: NAME }`. */
  arguments: Record<string, unknown>;
  /** What the harness writes: this file, with tensors of these names and shapes. */
  outputFile: string;
  outputs: Record<string, number[]>;
}

export interface CaseIndex extends Required<Tolerance> {
  seed: number;
  cases: CaseEntry[];
}

function checkEntry(name: string, entry: CaseEntry): void {
  checkObject(name, entry);
  checkChoice(`${name}.op`, entry.op, OPERATIONS);
  for (const key of ['shape', 'arguments', 'outputs'] as const) checkObject(`${name}.${key}`, entry[key]);
  for (const key of ['id', 'file', 'outputFile'] as const) {
    if (typeof entry[key] !== 'string' || !/^\w[\w.-]*$/.test(entry[key])) {
      throw outOfRange(`${name}.${key}`, 'a plain file name', entry[key]);
    }
  }
}

export function readIndex(folder: string): CaseIndex {
  const path = join(folder, INDEX_FILE);
  const bytes = readBytes(path);
  try {
    const index = JSON.parse(decodeText(bytes)) as CaseIndex & typeof INDEX_HEADER;
    checkObject('its content', index);
    checkChoice('format', index.format, [INDEX_HEADER.format]);
    checkChoice('version', index.version, [INDEX_HEADER.version]);
    checkInteger('seed', index.seed, 0, 2 ** 32 - 1);
    if (!Array.isArray(index.cases)) throw wrongType('cases', 'an array', index.cases);
    index.cases.forEach((entry, i) => checkEntry(`cases[${i}]`, entry));
    return { seed: index.seed, cases: index.cases, ...readTolerance(index) };
  } catch (cause) {
    throw new Error(`${path} is not an index of cases that this version reads: ${(cause as Error).message}`, { cause });
  }
}
