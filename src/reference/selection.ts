// Checks the shapes that a user asks for.
import {
  checkBoolean,
  checkChoice,
  checkFinite,
  checkInteger,
  checkObject,
  checkOptions,
  wrongType,
} from '../common/arguments.js';
import { describeShape, type Shape } from '../oracle/cases/cases.js';
import { casesOf, type Operation, OPERATIONS } from './operations.js';
import type { Selection } from './recipes.js';

const MODEL_KEYS = ['hiddenSize', 'feedForwardSize', 'heads', 'kvHeads', 'headDim', 'vocabSize'] as const;
/** The reference takes about a minute for this many multiply-adds. */
const MOST_WORK = 2 ** 33;
/** Past this, the float64 copies of an array and of its bounds take gigabytes. */
const MOST_ELEMENTS = 2 ** 25;

function checkRunnable(name: string, op: Operation, given: Shape): void {
  const cases = casesOf(op);
  const shape = { ...cases.simplest, ...given };
  if (cases.isValid?.(shape) === false)
    throw new RangeError(`${name} is no valid shape of ${op}: ${describeShape(shape)}`);
  const product = cases.sizes.reduce((count, key) => count * (shape[key] as number), 1);
  const { elements, terms = 0 } = cases.cost?.(shape) ?? { elements: product };
  if (elements > MOST_ELEMENTS || terms > MOST_WORK) {
    throw new RangeError(
      `${name} is too large: an array may have 2^25 floats or 2^31 weights, and a call 2^33 terms; got ${describeShape(shape)}`,
    );
  }
}

/** A shape may have the features that the operation's own cases have. */
function checkShape(name: string, op: Operation, given: Shape): void {
  const cases = casesOf(op);
  const listed = [cases.simplest, ...[...cases.hard, ...(cases.large ?? [])].map(([, shape]) => shape)];
  const keys = [...new Set([...listed.flatMap((shape) => Object.keys(shape)), ...(cases.sparse ? ['sparse'] : [])])];
  for (const [key, value] of Object.entries(checkOptions(given, keys, name))) {
    const values = [...new Set(listed.map((shape) => shape[key]))].filter((other) => other !== undefined);
    const path = `${name}.${key}`;
    if (cases.sizes.includes(key)) checkInteger(path, value, cases.simplest[key] as number);
    else if (typeof values[0] === 'boolean') checkBoolean(path, value);
    else if (typeof values[0] === 'string') checkChoice(path, value, values as string[]);
    else if (values.every(Number.isInteger)) checkInteger(path, value, 1);
    else checkFinite(path, value, 0);
  }
  checkRunnable(name, op, given);
}

/** Returns the operations that the selection has cases of. */
export function checkSelection({ large = true, shapes, model }: Selection): Operation[] {
  checkBoolean('large', large);
  if (shapes !== undefined) {
    checkOptions(shapes, OPERATIONS, 'shapes');
    for (const [op, list] of Object.entries(shapes)) {
      if (!Array.isArray(list)) throw wrongType(`shapes.${op}`, 'a list of shapes', list);
      (list as Shape[]).forEach((shape, i) => checkShape(`shapes.${op}[${i}]`, op as Operation, shape));
    }
  }
  if (model !== undefined) {
    checkObject('model', model);
    for (const key of MODEL_KEYS) checkInteger(`model.${key}`, model[key], 1);
    if (model.slidingWindow !== undefined) checkInteger('model.slidingWindow', model.slidingWindow, 1);
    for (const op of OPERATIONS) {
      for (const shape of casesOf(op).ofModel?.(model) ?? []) checkRunnable(`the model's ${op}`, op, shape);
    }
  }
  const chosen = OPERATIONS.filter(
    (op) => !(shapes ?? model) || shapes?.[op]?.length || (model && 'ofModel' in casesOf(op)),
  );
  if (chosen.length === 0) throw new RangeError('shapes must hold at least one shape');
  return chosen;
}
