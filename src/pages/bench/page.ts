import { checkBenchReport, type BenchReport, describeBuild } from '../../tools/bench/report.js';
import { decodeText } from '../../common/text.js';
import { find, ignoreDoubleClicks, showStatus } from '../dom.js';
import { asSentence } from '../sentence.js';
import { form, readChoices, readKernelOptions } from './form.js';
import { results, setRunning, showResults } from './results.js';
import {
  addRun,
  areKept,
  baselineRun,
  fitBaselineTo,
  nameOf,
  onChangeElsewhere,
  runs,
  setBaseline,
  stored,
} from './runs.js';
import type { Reply, Request } from './worker.js';

/** A thousand cases take under 1 MB. */
const LARGEST_FILE_BYTES = 1e7;

const progress = find<HTMLProgressElement>('progress');
const saved = find<HTMLInputElement>('[name=saved]');
let worker: Worker | undefined;

function setWorker(next?: Worker): void {
  if (worker) worker.onmessage = null;
  worker?.terminate();
  worker = next;
  const isRunning = next !== undefined;
  const hadFocus = document.activeElement === find('#cancel');
  find<HTMLButtonElement>('#run').disabled = isRunning;
  find('#running').hidden = !isRunning;
  progress.value = 0;
  setRunning(isRunning);
  // The browser then asks before it leaves the page.
  window.onbeforeunload = isRunning ? (event) => event.preventDefault() : null;
  if (isRunning || hadFocus) find(isRunning ? '#cancel' : '#run').focus({ preventScroll: true });
}

function endWithNoRun(reason: string, failed = true): void {
  setWorker();
  showStatus(
    `${asSentence(reason)}${runs.length > 0 ? ' No run was added: those below are earlier ones.' : ''}`,
    failed,
  );
}

function announce(...sentences: string[]): void {
  const warning = areKept ? [] : ['The browser will not store these runs, so download any that you want to keep.'];
  showStatus([...sentences, ...warning].map(asSentence).join(' '));
}

function onReply({ data }: MessageEvent<Reply>): void {
  if ('error' in data) return endWithNoRun(data.error);
  if ('label' in data) {
    progress.value = data.share;
    return showStatus(`Timing ${data.label}`);
  }
  setWorker();
  const earlier = runs.length > 0 ? baselineRun().number : undefined;
  const run = addRun(data.report, new Date().toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }));
  fitBaselineTo(run);
  showResults(run);
  const baseline = baselineRun();
  const moved =
    earlier && baseline.number !== earlier ? [`${nameOf(baseline)} is now the baseline, as it has these cases`] : [];
  announce(`Done: ${nameOf(run)}, ${describeBuild(run.report.device)}`, ...moved, ...data.notes);
}

function start(readCases: () => Request['cases']): void {
  try {
    const request: Request = { cases: readCases(), options: readKernelOptions() };
    const next = new Worker(new URL('bench-worker.js', import.meta.url), { type: 'module' });
    setWorker(next);
    next.onmessage = onReply;
    next.onerror = ({ message }) => endWithNoRun(`The worker failed: ${message ?? 'it did not load'}`);
    next.postMessage(request);
    showStatus('Starting');
  } catch (error) {
    endWithNoRun((error as Error).message);
  }
}

async function openSaved(file: File): Promise<void> {
  if (file.size > LARGEST_FILE_BYTES) throw new Error('it is too large');
  const report = checkBenchReport(JSON.parse(decodeText(new Uint8Array(await file.arrayBuffer()))) as BenchReport);
  const run = addRun(report, `From ${file.name}`);
  setBaseline(run);
  showResults(runs.at(-1));
  announce(`Opened ${file.name} as ${nameOf(run)}, the baseline. Its Repeat button times the same cases here`);
}

form.onsubmit = (event) => {
  event.preventDefault();
  start(readChoices);
};
results.onRepeat = ({ report }) => start(() => report.rows);
find('#cancel').onclick = () => {
  endWithNoRun('Cancelled', false);
  find('#run').focus({ preventScroll: true });
};
find('#open').onclick = () => saved.click();
saved.onchange = () => {
  const [file] = saved.files!;
  // Otherwise the same file could not be chosen twice in a row.
  saved.value = '';
  openSaved(file).catch(({ message }: Error) => showStatus(`${file.name} is not a benchmark's JSON: ${message}`, true));
};

ignoreDoubleClicks();
onChangeElsewhere(showResults);
showResults();
if (stored.unreadable.length > 0) {
  showStatus(`This page cannot read ${stored.unreadable.length} of the stored runs. Nothing was erased.`);
}
