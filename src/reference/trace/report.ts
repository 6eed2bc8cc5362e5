import { printable, textTable, type Column } from '../../common/table.js';

export interface StepResult {
  name: string;
  /** Of the worst token: the length of its difference from the trace, over the length of the trace's values. */
  error: number;
  allowed: number;
  ok: boolean;
}

export interface Departure extends StepResult {
  /** Those whose error is above what is allowed. */
  tokens: number[];
  /** The largest difference of the worst token, and that token's heads that depart. Columns are the trace's. */
  worst: { token: number; column: number; got: number; expected: number; heads?: number[] };
  /** The last step that agrees. */
  after?: string;
  /** The steps between the two, which the dump lacks. The fault may be in any of them. */
  skipped: string[];
}

export interface TraceComparison {
  precision: string;
  tokens: number;
  /** Absent if every step agrees. */
  first?: Departure;
  /** Those that the dump has, in the order in which they run. */
  steps: StepResult[];
  missingSteps: number;
  /** Of how many steps the dump has only the last of several tokens. */
  lastTokenSteps: number;
  /** Names in the dump that are no step's. They fail the comparison, as each may be a misnamed step. */
  unknownNames: string[];
  /** Whose order of columns the dump's queries and keys have. */
  queryOrder?: 'transformers' | 'llama.cpp';
}

const LOOSE_LIMIT = 0.25;
const STEPS_BEFORE = 4;
const STEPS_AFTER = 2;
const NAMES_SHOWN = 4;

const short = (value: number): string => (Number.isFinite(value) ? value.toExponential(1) : 'not finite');
const someOf = (names: string[]): string =>
  names.slice(0, NAMES_SHOWN).join(', ') +
  (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '');

/** As in "0, 3 to 7". */
function rangesOf(numbers: number[]): string {
  const starts = numbers.filter((value, i) => numbers[i - 1] !== value - 1);
  const ends = numbers.filter((value, i) => numbers[i + 1] !== value + 1);
  return starts.map((start, i) => (start === ends[i] ? start : `${start} to ${ends[i]}`)).join(', ');
}

const COLUMNS: Column<StepResult>[] = [
  { title: 'step', value: ({ name }) => name },
  { title: 'error', value: ({ error }) => error, display: ({ error }) => short(error) },
  { title: 'allowed', value: ({ allowed }) => allowed, display: ({ allowed }) => short(allowed) },
  { title: 'verdict', value: ({ ok }) => (ok ? 'agrees' : 'departs') },
];

function departureLines(first: Departure, { precision, tokens }: TraceComparison): string[] {
  const { name, error, allowed, worst, after, skipped } = first;
  const [got, expected] = [worst.got, worst.expected].map((value) => Number(value.toPrecision(7)));
  return [
    `First departure: ${name}. Its relative error is ${short(error)}, and ${precision} explains up to ${short(allowed)}.`,
    `Tokens that depart: ${rangesOf(first.tokens)} (of 0 to ${tokens - 1}).`,
    `Worst: token ${worst.token}, column ${worst.column} is ${got}, expected ${expected}.`,
    worst.heads?.length ? `Heads of that token that depart: ${rangesOf(worst.heads)}.` : '',
    after ? `The last step that agrees is ${after}.` : '',
    skipped.length > 0 ? `The fault may also be in what the dump lacks before it: ${someOf(skipped)}.` : '',
  ];
}

function agreementLines({ steps, precision }: TraceComparison): string[] {
  const nearest = steps.reduce((a, b) => (b.error * a.allowed > a.error * b.allowed ? b : a));
  const limits = steps.map(({ allowed }) => allowed).sort((a, b) => a - b);
  const [typical, loosest] = [limits[limits.length >> 1], limits.at(-1)!].map(short);
  return [
    `All ${steps.length} steps agree. ${precision} explains a relative error of ${typical} in a typical step, and ${loosest} at most.`,
    `Nearest its limit is ${nearest.name}, at ${short(nearest.error)} of ${short(nearest.allowed)}.`,
    limits.at(-1)! > LOOSE_LIMIT
      ? 'A fault can hide within that. Run the port in a wider type, or on fewer tokens, to be sure.'
      : '',
  ];
}

const unknownLines = ({ unknownNames, first, steps }: TraceComparison): string[] => [
  `Not compared, since no step has such a name: ${someOf(unknownNames)}.`,
  'Name each as the trace does, or list it under "ignore".',
  first ? '' : `The other ${steps.length} steps agree.`,
];

export class TraceReport implements TraceComparison {
  readonly format = 'nibblekit-trace-check';
  readonly version = 1;
  /** No step departs, and nothing in the dump went uncompared. */
  readonly ok: boolean;
  declare readonly precision: string;
  declare readonly tokens: number;
  declare readonly first?: Departure;
  declare readonly steps: StepResult[];
  declare readonly missingSteps: number;
  declare readonly lastTokenSteps: number;
  declare readonly unknownNames: string[];
  declare readonly queryOrder?: TraceComparison['queryOrder'];

  constructor(comparison: TraceComparison) {
    this.ok = !comparison.first && comparison.unknownNames.length === 0;
    Object.assign(this, comparison);
  }

  /** The verdict, and the steps around the first departure, or `all` of them. */
  toString({ all = false } = {}): string {
    const { first, steps, missingSteps, lastTokenSteps, unknownNames, queryOrder } = this;
    const at = steps.findIndex(({ ok }) => !ok);
    const shown = all ? steps : first ? steps.slice(Math.max(0, at - STEPS_BEFORE), at + 1 + STEPS_AFTER) : [];
    const lines = [
      ...(first ? departureLines(first, this) : []),
      ...(unknownNames.length > 0 ? unknownLines(this) : []),
      ...(this.ok ? agreementLines(this) : []),
      queryOrder === 'llama.cpp' ? "Queries and keys were read in llama.cpp's order of columns." : '',
      missingSteps > 0 ? `The dump lacks ${missingSteps} of the trace's ${missingSteps + steps.length} steps.` : '',
      lastTokenSteps > 0 ? `In ${lastTokenSteps} steps the dump has only the last token.` : '',
    ];
    const text = lines.filter(Boolean).map(printable).join('\n');
    return shown.length > 0 ? `${text}\n\n${textTable(COLUMNS, shown)}` : text;
  }
}
