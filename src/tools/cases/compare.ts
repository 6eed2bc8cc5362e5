import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Tolerance } from '../../oracle/bounds.js';
import { describeShape } from '../../oracle/cases/cases.js';
import { BF16, F16 } from '../../oracle/floats.js';
import { readNumbers } from '../../oracle/inputs.js';
import { judge, type ResultByName } from '../../reference/judge.js';
import type { Operation } from '../../reference/operations.js';
import { findFaults, patternOf, tally, type Outcome } from '../../reference/outcomes.js';
import { Report, type Failure } from '../../reference/report.js';
import { joinArguments } from './arguments.js';
import { readIndex, type CaseEntry } from './case-index.js';
import { openTensorFile } from './tensor-file.js';

export interface CompareOptions {
  op?: Operation[];
  allowMissing?: boolean;
}

function readOutputs(path: string, { outputs }: CaseEntry): ResultByName {
  const tensor = openTensorFile(path);
  const read = (name: string) => {
    const { dtype, shape, data } = tensor(name);
    const [got, want] = [shape, outputs[name]].map((sizes) => JSON.stringify(sizes));
    if (got !== want) throw new Error(`${path} has "${name}" in the shape ${got}; expected ${want}`);
    return readNumbers(name, data as ArrayLike<number>, dtype === 'BF16' ? BF16 : F16);
  };
  const results = new Map(Object.keys(outputs).map((name) => [name, read(name)]));
  return (name) => results.get(name);
}

/** A bad output file fails its case. A bad case file ends the command. */
function judgeCase(
  entry: CaseEntry,
  casePath: string,
  outputPath: string,
  tolerance: Required<Tolerance>,
): CaseEntry & Outcome {
  const tensor = openTensorFile(casePath);
  const call = joinArguments(entry.op, entry.arguments, (name) => tensor(name).data);
  let got: ResultByName;
  try {
    got = readOutputs(outputPath, entry);
  } catch (error) {
    return { ...entry, error: (error as Error).message };
  }
  try {
    return { ...entry, ...judge(call, entry.shape, got, tolerance) };
  } catch (cause) {
    throw new Error(`${casePath} does not fit its entry in the index: ${(cause as Error).message}`, { cause });
  }
}

/** An answer under a wrong name would be passed over. */
function refuseMisnamed(folder: string, names: Set<string>, cases: CaseEntry[]): void {
  const known = new Set(cases.flatMap(({ file, outputFile }) => [file, outputFile]));
  const unanswered = new Set(cases.filter(({ outputFile }) => !names.has(outputFile)).map(({ id }) => id));
  const isAnswer = (name: string) =>
    name.endsWith('.out.safetensors') ||
    (name.includes('.safetensors') && unanswered.has(/^\w+-\d+/.exec(name)?.[0] ?? ''));
  const stray = [...names].find((name) => !known.has(name) && isAnswer(name));
  if (stray) throw new Error(`${join(folder, stray)} is the outputFile of no case, and would not be compared`);
}

export function compareOutputs(casesFolder: string, outputsFolder: string, options: CompareOptions): Report {
  const { cases, seed, ...tolerance } = readIndex(casesFolder);
  if (!existsSync(outputsFolder)) throw new Error(`the folder of outputs, ${outputsFolder}, is missing`);
  const names = new Set(readdirSync(outputsFolder));
  if (options.allowMissing) refuseMisnamed(outputsFolder, names, cases);
  const failures: Failure[] = [];
  const tallies = [...new Set(options.op ?? cases.map(({ op }) => op))].map((op) => {
    const entries = cases.filter((entry) => entry.op === op);
    if (entries.length === 0) throw new Error(`${casesFolder} has no cases of ${op}`);
    const outcomes = entries.map((entry): CaseEntry & Outcome => {
      if (options.allowMissing && !names.has(entry.outputFile)) return entry;
      return judgeCase(entry, join(casesFolder, entry.file), join(outputsFolder, entry.outputFile), tolerance);
    });
    for (const fault of findFaults(op, outcomes)) {
      const { cause, cases: failed } = fault;
      const [{ error, shape, comparison }] = failed;
      const names = failed.map(({ outputFile, name, shape }) => `${outputFile}, ${name}: ${describeShape(shape)}`);
      failures.push({ op, cause, error, pattern: patternOf(op, fault, outcomes), cases: names, shape, comparison });
    }
    return tally(op, outcomes);
  });
  return new Report({ seed, ...tolerance }, tallies, failures, [...new Set(options.op)]);
}
