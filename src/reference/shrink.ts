import { describeShape, type Shape } from '../oracle/cases/cases.js';
import { casesOf } from './operations.js';
import type { Recipe } from './recipes.js';

const LONG = 1024;

/** Sizes below `size` at which kernels tend to change course: small ones, and either side of multiples of 16. */
function ladder(least: number, size: number): number[] {
  const rungs = [0, 1, 2, 3, 4, 6, 8, 9];
  for (let power = 16; power < size; power *= 2) rungs.push(power, power + 1, 1.5 * power, 1.5 * power + 1);
  return rungs.filter((rung) => rung >= least && rung < size);
}

/** The smallest and plainest shape that still fails: no feature of it can go, and no size be the next rung down. */
export async function shrink(recipe: Recipe, stillFails: (recipe: Recipe) => Promise<boolean>): Promise<Recipe> {
  const cases = casesOf(recipe.op);
  const tried = new Set([describeShape(recipe.shape)]);
  let { shape } = recipe;

  async function adopt(key: string, value: Shape[string]): Promise<boolean> {
    const candidate = { ...shape, [key]: value };
    if (tried.has(describeShape(candidate)) || cases.isValid?.(candidate) === false) return false;
    tried.add(describeShape(candidate));
    if (!(await stillFails({ ...recipe, shape: candidate }))) return false;
    shape = candidate;
    return true;
  }

  async function lower(key: string): Promise<void> {
    let passing = (cases.simplest[key] as number) - 1;
    for (const rung of ladder(passing + 1, shape[key] as number)) {
      if (await adopt(key, rung)) break;
      passing = rung;
    }
    while ((shape[key] as number) - passing > 1) {
      const middle = Math.floor(((shape[key] as number) + passing) / 2);
      if (!(await adopt(key, middle))) passing = middle;
    }
  }

  const features = Object.keys(shape).filter((key) => !cases.sizes.includes(key));
  for (let before; before !== shape;) {
    before = shape;
    // Long sizes go first, which makes every later try quick.
    for (const key of cases.sizes) if ((shape[key] as number) > LONG) await lower(key);
    for (const key of features) await adopt(key, cases.simplest[key]);
    for (const key of cases.sizes) await lower(key);
  }
  return { ...recipe, shape: Object.fromEntries(Object.entries(shape).filter(([, value]) => value !== undefined)) };
}
