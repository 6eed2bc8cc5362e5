// What the failing cases of a fault have in common, and the passing ones lack. Every statement holds for the cases that ran.
import type { Cases, Shape } from '../oracle/cases/cases.js';

interface Condition {
  key: string;
  text: string;
  holds(shape: Shape): boolean;
}

const MOST_CONDITIONS = 4;
/** A condition that sets fewer passing cases apart is likely to be chance. */
const LEAST_EXCLUDED = 3;
const TILES = [2, 4, 8, 16, 32, 64, 128, 256];

function sizeConditions(key: string, failing: Shape[]): Condition[] {
  const sizeOf = (shape: Shape) => shape[key] as number;
  const sizes = failing.map(sizeOf);
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const condition = (text: string, holds: (size: number) => boolean) => ({
    key,
    text,
    holds: (shape: Shape) => holds(sizeOf(shape)),
  });
  // A few sizes say nothing of those above and between them.
  const isVaried = new Set(sizes).size > 3;
  const tile = isVaried && TILES.find((step) => sizes.every((size) => size % step !== 0));
  return [
    condition(`${key} ≥ ${least}`, (size) => size >= least),
    ...(new Set(failing.map((shape) => JSON.stringify(shape))).size > 8
      ? [condition(`${key} ≤ ${most}`, (size) => size <= most)]
      : []),
    ...(tile ? [condition(`${key} no multiple of ${tile}`, (size) => size % tile !== 0)] : []),
  ];
}

function featureCondition(key: string, failing: Shape[]): Condition {
  const valueOf = (shape: Shape) => shape[key] || undefined;
  const values = [...new Set(failing.map(valueOf))];
  const isFlag = values.length === 1 && typeof values[0] !== 'string' && typeof values[0] !== 'number';
  const text = isFlag
    ? `${values[0] ? '' : 'no '}${key}`
    : `${key}=${values.map((value) => value ?? 'none').join(' or ')}`;
  return { key, text, holds: (shape) => values.includes(valueOf(shape)) };
}

/**
 * `shrunk` is a failing shape from which nothing can be taken, if one is known. What it still has is needed, and is said
 * first. After that each condition is the one that sets the most passing cases apart.
 */
export function describePattern(cases: Cases, failing: Shape[], passing: Shape[], shrunk?: Shape): string[] {
  if (passing.length === 0) return ['no case passes'];
  const keys = [...new Set([...failing, ...passing].flatMap((shape) => Object.keys(shape)))];
  const all = shrunk ? [...failing, shrunk] : failing;
  const candidates = keys.flatMap((key) =>
    cases.sizes.includes(key) ? sizeConditions(key, all) : [featureCondition(key, all)],
  );
  const isNeeded = (condition: Condition) =>
    !!shrunk && shrunk[condition.key] !== cases.simplest[condition.key] && !condition.holds(cases.simplest);
  const chosen = candidates.filter(
    (condition) => isNeeded(condition) && passing.some((shape) => !condition.holds(shape)),
  );
  let alike = passing.filter((shape) => chosen.every((condition) => condition.holds(shape)));
  while (chosen.length < MOST_CONDITIONS) {
    const left = candidates.map((condition) => alike.filter((shape) => condition.holds(shape)));
    const best = left.reduce((least, shapes, i) => (shapes.length < left[least].length ? i : least), 0);
    if (alike.length - left[best].length < Math.max(LEAST_EXCLUDED, alike.length / 4)) break;
    chosen.push(candidates[best]);
    alike = left[best];
  }
  if (chosen.length === 0)
    return [`no option or size sets the ${failing.length} failing cases apart from the ${passing.length} that pass`];
  return [
    `fails only with: ${chosen.map(({ text }) => text).join(', ')}`,
    `passes: all ${passing.length - alike.length} cases that lack any of that, and ${alike.length} of the ${alike.length + failing.length} that have it`,
  ];
}
