// A template comes with a model, and may loop or grow without end. So all that it does is counted, in steps of about
// the work of one expression. Rendering is synchronous, which lets the count be the module's own.

const BASE_STEPS = 2_000_000;
/** Published templates look at every message for each message, and pass over a text several times. */
const STEPS_PER_VALUE = 2000;
const STEPS_PER_CHARACTER = 2;
const CHARACTERS_PER_STEP = 8;
const MAX_TEXT_LENGTH = 2 ** 24;
const MAX_LIST_LENGTH = 2 ** 20;

let [allowed, spent] = [Infinity, 0];

export function spend(steps: number): void {
  if ((spent += steps) > allowed) throw new RangeError(`it takes more than the ${allowed} steps that this chat allows`);
}

export function checkTextLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) throw new RangeError(`it has a text of more than ${MAX_TEXT_LENGTH} characters`);
}

/** For making or reading a text. */
export function spendOnText(length: number): void {
  checkTextLength(length);
  spend(length / CHARACTERS_PER_STEP);
}

/** For making or reading a list. */
export function spendOnList(length: number): void {
  if (length > MAX_LIST_LENGTH) throw new RangeError(`it has a list of more than ${MAX_LIST_LENGTH} items`);
  spend(1 + length / 2);
}

function allowanceFor(input: unknown): number {
  if (typeof input === 'string') return STEPS_PER_VALUE + STEPS_PER_CHARACTER * input.length;
  const parts: unknown[] = typeof input === 'object' && input !== null ? Object.values(input) : [];
  return parts.reduce<number>((sum, part) => sum + allowanceFor(part), STEPS_PER_VALUE);
}

/** Runs `render` with the steps that its `input` allows. */
export function withBudget<Result>(input: object, render: () => Result): Result {
  const outer = [allowed, spent];
  [allowed, spent] = [BASE_STEPS + allowanceFor(input), 0];
  try {
    return render();
  } finally {
    [allowed, spent] = outer;
  }
}
