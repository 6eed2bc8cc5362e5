// Everything below the form: the list of runs, their comparison, one run's details, and the downloads.
import { withBaseline } from '../../tools/bench/baseline.js';
import { type BenchReport, benchCsv, columnsFor, describeBuild, describeForms } from '../../tools/bench/report.js';
import { element, find, tableOf } from '../dom.js';
import { comparison } from './comparison.js';
import { roofline } from './roofline.js';
import { baselineRun, nameOf, removeRun, type Run, runs, setBaseline } from './runs.js';

const measure = find<HTMLSelectElement>('[name=measure]');
const detailed = find<HTMLSelectElement>('[name=detailed]');
const chartFrame = find('#roofline');
let drawnWidth = 0;
let isRunning = false;

/** What the page does when asked to time a run's cases again. */
export const results: { onRepeat?: (run: Run) => void } = {};

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  element('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** The run's rows with their changes against the baseline that is chosen now. */
function compared(run: Run): BenchReport {
  const baseline = baselineRun();
  return { ...run.report, rows: withBaseline(run.report.rows, run === baseline ? undefined : baseline.report) };
}

/** Such as "matmul, rmsNorm; M=1, 128; K=2048; int4/32, Q4_K". */
function describeCases({ rows }: BenchReport): string {
  const words = [...new Set(rows.flatMap(({ shape }) => shape.split(' ')))];
  const sizes = ['M=', 'N=', 'K='].map((start) => {
    const values = words.filter((word) => word.startsWith(start)).map((word) => word.slice(start.length));
    return values.length > 0 ? start + values.join(', ') : '';
  });
  const formats = words.filter((word) => !word.includes('='));
  return [[...new Set(rows.map(({ op }) => op))].join(', '), ...sizes, formats.join(', ')].filter(Boolean).join('; ');
}

function itemOf(run: Run): HTMLElement {
  const { device } = run.report;
  const name = nameOf(run);
  const button = (text: string, onclick: () => void, more: Partial<HTMLButtonElement> = {}) =>
    element('button', { type: 'button', ariaLabel: `${text}: ${name}`, onclick, ...more }, text);
  const thenShow = (change: (run: Run) => void) => () => {
    change(run);
    showResults();
    // The button that had the focus is gone.
    find(runs.length > 0 ? '#runs [aria-pressed=true]' : '#run').focus({ preventScroll: true });
  };
  const elsewhere = device.description === navigator.userAgent ? '' : `On ${device.description}.`;
  return element(
    'li',
    {},
    element(
      'div',
      {},
      element('strong', {}, `${name}: ${describeBuild(device)}`),
      element('p', { className: 'note' }, describeCases(run.report)),
      element(
        'p',
        { className: 'note' },
        [`${run.origin}.`, device.forms && `Forms: ${describeForms(device)}.`, elsewhere].join(' '),
      ),
    ),
    element(
      'div',
      { className: 'actions' },
      button('Baseline', thenShow(setBaseline), { ariaPressed: String(run === baselineRun()) }),
      button('Repeat', () => results.onRepeat!(run), {
        name: 'repeat',
        title: 'Time its cases with the build and threads above',
        disabled: isRunning,
      }),
      button('JSON', () => download(`nibblekit-bench-${run.number}.json`, JSON.stringify(compared(run), undefined, 2))),
      button('Remove', thenShow(removeRun)),
    ),
  );
}

function showDetails(): void {
  const run = runs.find((candidate) => nameOf(candidate) === detailed.value);
  if (!run) return;
  const report = compared(run);
  const { rows, device } = report;
  // A run that did not record its cores has this device's, if it was timed here.
  const cores =
    device.cores ?? (device.description === navigator.userAgent ? navigator.hardwareConcurrency : undefined);
  drawnWidth = chartFrame.clientWidth;
  chartFrame.replaceChildren(...roofline({ ...report, device: { ...device, cores } }, drawnWidth));
  find('#table').replaceChildren(tableOf(columnsFor(rows), rows));
}

const showComparison = () => find('#comparison').replaceChildren(comparison(runs, baselineRun(), measure.value));

/** The details are those of `inDetail`, or else of the run that they were of, or else of the newest. */
export function showResults(inDetail = runs.find((run) => nameOf(run) === detailed.value) ?? runs.at(-1)): void {
  find('#results').hidden = runs.length === 0;
  if (runs.length === 0) return;
  const newestFirst = runs.toReversed();
  find('#runs').replaceChildren(...newestFirst.map(itemOf));
  detailed.replaceChildren(
    ...newestFirst.map(
      (run) => new Option(`${nameOf(run)}: ${describeBuild(run.report.device)}`, nameOf(run), false, run === inDetail),
    ),
  );
  showComparison();
  showDetails();
}

/** While a run is timed, no other may start. */
export function setRunning(running: boolean): void {
  isRunning = running;
  find('#results').classList.toggle('earlier', running);
  for (const button of document.querySelectorAll<HTMLButtonElement>('[name=repeat]')) button.disabled = running;
}

measure.onchange = showComparison;
detailed.onchange = showDetails;
find('#csv').onclick = () => download('nibblekit-bench.csv', benchCsv(runs.map(compared), runs.map(nameOf)));
// A phone also resizes when its address bar slides away, which must not lose the chosen point.
addEventListener('resize', () => chartFrame.clientWidth !== drawnWidth && showDetails());
