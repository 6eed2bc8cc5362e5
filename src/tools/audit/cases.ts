// What the audit runs: every listed case of every operation, or shapes that no work model was fitted to.
import { Random } from '../../common/random.js';
import type { Operation } from '../../core/index.js';
import type { Shape } from '../../oracle/cases/cases.js';
import { casesOf, KERNEL_OPERATIONS } from '../../reference/operations.js';
import { completed } from '../../reference/recipes.js';

export interface AuditCase {
  op: Operation;
  group: string;
  shape: Shape;
}

export function listedCases(op: Operation): AuditCase[] {
  const cases = casesOf(op);
  return completed(cases, [...cases.hard, ...(cases.edges ?? [])]).map(({ name, shape }) => ({
    op,
    group: name,
    shape,
  }));
}

export const fixedCases = (ops: readonly Operation[] = KERNEL_OPERATIONS): AuditCase[] =>
  [...new Set(ops)].flatMap(listedCases);

/** How often a feature is drawn afresh, and not kept from the listed case that a shape starts from. */
const REDRAWN = 0.3;
const MOST_ELEMENTS = 2 ** 22;

/** Draws shapes that mix the features of the listed cases, with any sizes up to the largest of those. */
function drawerOf(op: Operation, random: Random): () => Shape {
  const cases = casesOf(op);
  const shapes = listedCases(op).map(({ shape }) => shape);
  const keys = [...new Set(shapes.flatMap((shape) => Object.keys(shape)))];
  const listed = new Map(keys.map((key) => [key, [...new Set(shapes.map((shape) => shape[key]))]]));
  const drawSize = (key: string) => {
    const [least, most] = [cases.simplest[key] as number, Math.max(...(listed.get(key) as number[]))];
    // Small sizes are as likely as large ones.
    return least - 1 + Math.floor((most - least + 2) ** random.next());
  };
  return () => {
    for (;;) {
      const shape = { ...random.pick(shapes) };
      for (const [key, values] of listed) {
        if (cases.sizes.includes(key)) shape[key] = drawSize(key);
        else if (random.next() < REDRAWN) shape[key] = random.pick(values);
      }
      const elements = cases.sizes.reduce((count, key) => count * ((shape[key] as number) || 1), 1);
      if (elements <= MOST_ELEMENTS && (cases.isValid?.(shape) ?? true)) return shape;
    }
  };
}

/** Half of them are matmuls, unless `ops` says which to draw from. */
export function randomCases(count: number, seed: number, ops?: readonly Operation[]): AuditCase[] {
  const random = new Random(seed);
  const drawers = new Map(KERNEL_OPERATIONS.map((op) => [op, drawerOf(op, random)]));
  return Array.from({ length: count }, () => {
    const op = random.pick(ops ?? (random.next() < 0.5 ? ['matmul' as const] : KERNEL_OPERATIONS));
    return { op, group: 'random', shape: drawers.get(op)!() };
  });
}
