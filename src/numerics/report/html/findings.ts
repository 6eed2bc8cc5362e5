// What the report's tables amount to, in sentences. Each states only what was measured.
import { LARGEST_HALF } from '../../half.js';
import type { FileScore, Headroom, Measurement, NormSweepRow, RecipeResult, Sensitivity } from '../../index.js';
import type { NumericsReport } from '../experiments.js';
import { describeNumber, describePlace, describeQuantization } from '../tables.js';
import { SQUARE_OVERFLOWS_FROM } from './headroom-charts.js';

export interface Finding {
  topic: string;
  text: string;
}

const NAMED_MATRICES = 3;
const LIST = new Intl.ListFormat('en');
const EITHER = new Intl.ListFormat('en', { type: 'disjunction' });

const klOf = ({ meanKL }: Measurement): number => meanKL ?? Infinity;
const worstFirst = <Row extends Measurement>(rows: readonly Row[]): Row[] => rows.toSorted((a, b) => klOf(b) - klOf(a));
const named = (row: Measurement): string =>
  `${row.name} (${row.meanKL === undefined ? 'not finite' : `KL ${describeNumber(row.meanKL)}`})`;
const megabytes = ({ bytes }: Measurement): string => `${describeNumber(bytes / 1e6)} MB`;

/** Follows a subject, as in "The model …". */
function effectOf({ meanKL, top1Agreement = 0, nonFinite }: Measurement): string {
  if (meanKL === undefined) return `gives NaN or infinity${nonFinite ? `, first at ${describePlace(nonFinite)}` : ''}`;
  const share = (100 * top1Agreement).toFixed(1);
  return `has a mean KL of ${describeNumber(meanKL)}, and picks the float model's next token ${share}% of the time`;
}

function aboutGroups(rows: readonly Sensitivity[] = []): string[] {
  const all = rows.find(({ group }) => group === 'all');
  const groups = worstFirst(rows.filter((row) => row !== all));
  return [
    ...(all ? [`With every matrix quantized, the model (${megabytes(all)}) ${effectOf(all)}.`] : []),
    ...(groups.length === 1 ? [`With only ${groups[0].name} quantized, the model ${effectOf(groups[0])}.`] : []),
    ...(groups.length > 1
      ? [`The group that loses most is ${named(groups[0])}, and ${named(groups.at(-1)!)} loses least.`]
      : []),
  ];
}

function aboutMatrices(rows: readonly Sensitivity[] = []): string[] {
  if (rows.length === 0) return [];
  const [worst, ...next] = worstFirst(rows).slice(0, NAMED_MATRICES).map(named);
  return [`The single matrix that loses most is ${worst}${next.length > 0 ? `, then ${LIST.format(next)}` : ''}.`];
}

function aboutVariant(subject: string, row: Measurement): string {
  const overflow = row.overflow ? ` Its first overflow is at ${describePlace(row.overflow)}.` : '';
  return `${subject} ${effectOf(row)}.${overflow}`;
}

function aboutHalves(variants: readonly Measurement[], headroom: readonly Headroom[]): string[] {
  const peak = headroom.reduce((a, b) => (b.largest > a.largest ? b : a));
  const fit = peak.largest > LARGEST_HALF ? 'does not fit a half float' : 'fits a half float';
  const residual = Math.max(...headroom.map(({ largestResidual }) => largestResidual));
  const squares =
    residual >= SQUARE_OVERFLOWS_FROM
      ? 'too large for a norm to square in half floats'
      : 'small enough for a norm to square in half floats';
  const faulty = variants.filter(({ overflow, meanKL }) => overflow ?? meanKL === undefined);
  const sound = variants.filter((row) => !faulty.includes(row));
  const soundKL = `the mean KL is at most ${describeNumber(Math.max(...sound.map(klOf)))}`;
  return [
    ...faulty.map((row) => aboutVariant(`With the ${row.name}, the model`, row)),
    ...(sound.length > 0
      ? [`With ${EITHER.format(sound.map(({ name }) => `the ${name}`))}, nothing overflows, and ${soundKL}.`]
      : []),
    `The largest result in the float model, ${describeNumber(peak.largest)} at ${describePlace(peak)}, ${fit}.`,
    `The residual stream reaches ${describeNumber(residual)}, which is ${squares}.`,
  ];
}

function aboutRecipe({ comparison: [, chosen], summary }: RecipeResult): string[] {
  return [`On other text, the recipe (${megabytes(chosen)}) ${effectOf(chosen)}.`, summary];
}

function aboutFile(file: FileScore): string[] {
  return [
    `At ${megabytes(file)}, it ${effectOf(file)}.`,
    ...aboutGroups(file.byGroup?.filter(({ group }) => group !== 'all')),
    ...aboutMatrices(file.byLayer),
  ];
}

function aboutNormForms(rows: readonly NormSweepRow[]): string[] {
  const outcomes = [...new Set(rows.map(({ form }) => form))].map((form) => {
    const faulty = rows.filter((row) => row.form === form && (row.overflow ?? row.nonFinite ?? row.vanished));
    return faulty.length > 0
      ? `${form} fails at ${LIST.format(faulty.map(({ magnitude }) => String(magnitude)))}`
      : `${form} never fails`;
  });
  return [`On a made-up row in half floats, by its largest value: ${outcomes.join('; ')}.`];
}

export function findingsOf(report: NumericsReport): Finding[] {
  const { float, byGroup, byLayer, recipe, half, normSweep, split, custom, attentionBuffer: buffer } = report;
  const finding = (topic: string, sentences: readonly string[] = []) =>
    sentences.length > 0 ? [{ topic, text: sentences.join(' ') }] : [];
  return [
    ...(report.files ?? []).flatMap((file) => finding(`The file ${file.name}`, aboutFile(file))),
    ...finding(`Quantizing to ${describeQuantization(report)}`, [...aboutGroups(byGroup), ...aboutMatrices(byLayer)]),
    ...finding('The recipe', recipe && aboutRecipe(recipe)),
    ...finding('Half floats', half && aboutHalves(half, report.headroom)),
    ...finding('Forms of the norm', normSweep && aboutNormForms(normSweep)),
    ...finding('Splitting', split && [`From best to worst: ${worstFirst(split).reverse().map(named).join('; ')}.`]),
    ...finding(
      'The custom preset',
      custom?.map((row) => aboutVariant('It', row)),
    ),
    ...finding(
      'The attention buffer',
      buffer && [
        `With ${buffer.heads} heads and a context of ${buffer.context}, a prompt can be read in chunks of up to ${buffer.chunkLength} tokens.`,
      ],
    ),
    ...finding('The float model', [
      `It takes ${megabytes(float)}, and its perplexity on this text is ${describeNumber(float.perplexity)}.`,
    ]),
  ];
}
