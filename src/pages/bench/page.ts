import { type Choices, OPERATIONS } from '../../bench/choices.js';
import { type BenchReport, columnsFor, figure } from '../../bench/report.js';
import { csvTable } from '../../common/table.js';
import type { Operation, Simd } from '../../index.js';
import { fieldOf, find, showProgress, showStatus, tableOf } from '../dom.js';
import { roofline } from './roofline.js';
import type { Reply, Request } from './worker.js';

const FIRST_CHOICES: Operation[] = ['matmul', 'attention', 'rmsNorm'];

const form = find<HTMLFormElement>('form');
let worker: Worker | undefined;
let report: BenchReport | undefined;

function requestOf(): Request {
  const numbers = (name: string) => fieldOf(form, name).match(/\d+/g)?.map(Number);
  const sizes = Object.fromEntries(
    ['m', 'n', 'k', 'bits', 'blockSize'].map((name) => [name, numbers(name)]),
  ) as Choices;
  return {
    choices: { op: new FormData(form).getAll('op') as Operation[], ...sizes },
    options: { simd: fieldOf(form, 'simd') as Simd, threads: Number(fieldOf(form, 'threads')) },
  };
}

function drawRoofline(): void {
  if (!report) return;
  const frame = find('#roofline');
  frame.replaceChildren(roofline(report.rows, report.limits!, report.device.threads, frame.clientWidth));
}

function show({ rows, limits }: BenchReport): void {
  const { narrowDot, float, cache, memory } = limits!;
  find('#results').hidden = false;
  find('#table').replaceChildren(tableOf(columnsFor(rows), rows));
  find('#limits').textContent =
    `One thread of this device issues ${figure(narrowDot)} GOP/s of integer dot products and ${figure(float)} of floats. ` +
    `It reads ${figure(cache)} GB/s from its cache and ${figure(memory)} from memory.`;
  drawRoofline();
}

function setWorker(next?: Worker): void {
  worker?.terminate();
  worker = next;
  find<HTMLButtonElement>('#run').disabled = next !== undefined;
  find<HTMLButtonElement>('#cancel').disabled = next === undefined;
  showProgress(next && 0);
}

function end(status: string, failed = false): void {
  setWorker();
  showStatus(status, failed);
}

function onReply({ data }: MessageEvent<Reply>): void {
  if ('error' in data) return end(data.error, true);
  if ('label' in data) {
    showProgress(data.share);
    return showStatus(`Timing ${data.label}`);
  }
  const { simd, threads } = data.report.device;
  end([`Done: ${simd}, ${threads === 1 ? 'one thread' : `${threads} threads`}`, ...data.notes].join('; '));
  show((report = data.report));
}

function download(name: string, text: string): void {
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  Object.assign(document.createElement('a'), { href, download: name }).click();
}

for (const value of OPERATIONS) {
  const label = document.createElement('label');
  const checked = FIRST_CHOICES.includes(value);
  label.append(Object.assign(document.createElement('input'), { type: 'checkbox', name: 'op', value, checked }), value);
  find('#operations').append(label);
}

form.onsubmit = (event) => {
  event.preventDefault();
  const next = new Worker(new URL('bench-worker.js', import.meta.url), { type: 'module' });
  setWorker(next);
  next.onmessage = onReply;
  next.onerror = ({ message }) => end(`The worker failed: ${message ?? 'it did not load'}`, true);
  next.postMessage(requestOf());
};
find('#cancel').onclick = () => end('Cancelled');
find('#csv').onclick = () => download('nibblekit-bench.csv', csvTable(columnsFor(report!.rows), report!.rows));
find('#json').onclick = () => download('nibblekit-bench.json', JSON.stringify(report, undefined, 2));
addEventListener('resize', drawRoofline);
