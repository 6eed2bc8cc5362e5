// The functions and constants that transformers gives every template.
import { spend, spendOnList } from './budget.js';
import { makeDict } from './builtins.js';
import { Scope, wrap } from './values.js';

/** The sandbox's limit. */
const MAX_RANGE = 100_000;
/** Naming a month or a day is slow. */
const STEPS_PER_DIRECTIVE = 200;

function range(...args: number[]): number[] {
  const [start, stop, step = 1] = args.length === 1 ? [0, args[0]] : args;
  const length = Math.max(Math.ceil((stop - start) / step), 0);
  if (!(length <= MAX_RANGE)) throw new RangeError(`range(${args.join(', ')}) has more than ${MAX_RANGE} items`);
  spendOnList(length);
  return Array.from({ length }, (_, i) => start + i * step);
}

/** In English, as from Python. The library's own would name the month in the user's language. */
function strftimeNow(format: string): string {
  const now = new Date();
  const named = (options: Intl.DateTimeFormatOptions) => () => now.toLocaleString('en-US', options);
  const twoDigits = (value: number) => () => String(value).padStart(2, '0');
  const fields: Record<string, () => string> = {
    Y: () => String(now.getFullYear()),
    y: twoDigits(now.getFullYear() % 100),
    m: twoDigits(now.getMonth() + 1),
    d: twoDigits(now.getDate()),
    '-d': () => String(now.getDate()),
    H: twoDigits(now.getHours()),
    M: twoDigits(now.getMinutes()),
    S: twoDigits(now.getSeconds()),
    b: named({ month: 'short' }),
    B: named({ month: 'long' }),
    a: named({ weekday: 'short' }),
    A: named({ weekday: 'long' }),
    '%': () => '%',
  };
  return format.replace(/%(-?.)/g, (directive, key: string) => {
    spend(STEPS_PER_DIRECTIVE);
    if (!fields[key]) throw new Error(`strftime_now does not support ${directive}`);
    return fields[key]();
  });
}

function raiseException(message: string): never {
  throw new Error(message);
}

export function globalScope(): Scope {
  const scope = new Scope();
  const constants = { true: true, false: false, none: null, True: true, False: false, None: null };
  const functions = { range, strftime_now: strftimeNow, raise_exception: raiseException };
  for (const [name, value] of Object.entries({ ...constants, ...functions })) scope.set(name, value);
  scope.setVariable('dict', Object.assign(wrap(makeDict), { value: makeDict }));
  return scope;
}
