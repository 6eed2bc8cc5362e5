import type { Bits } from '../../index.js';
import type { SessionStats } from '../../llm/index.js';
import { SUMMARY_COLUMNS } from '../../profile/report.js';
import { fieldOf, find, showProgress, showStatus, tableOf } from '../dom.js';
import type { Reply, Request } from './worker.js';

type State = 'empty' | 'loading' | 'ready' | 'generating';

const ENDINGS = {
  maxTokens: 'Reached the most tokens',
  stopToken: 'The model ended',
  stop: 'The model ended',
  context: 'The context is full',
};

const [loading, prompting] = [find<HTMLFormElement>('#loading'), find<HTMLFormElement>('#prompting')];
const [files, url] = [find<HTMLInputElement>('[name=files]'), find<HTMLInputElement>('[name=url]')];
const output = find('output');
let worker: Worker | undefined;
let state: State = 'empty';

const send = (request: Request) => worker!.postMessage(request);

function enter(next: State, status: string, failed = false): void {
  state = next;
  if (next === 'empty') worker?.terminate();
  const busy = next === 'loading' || next === 'generating';
  find<HTMLButtonElement>('#load').disabled = busy;
  find<HTMLButtonElement>('#generate').disabled = next !== 'ready';
  find<HTMLButtonElement>('#stop').disabled = !busy;
  showProgress(next === 'loading' ? 0 : undefined);
  showStatus(status, failed);
}

const speedsOf = ({ promptTokens, prefillTokensPerSecond, tokens, decodeTokensPerSecond }: SessionStats): string =>
  `Prefill: ${promptTokens} tokens, ${prefillTokensPerSecond.toFixed(1)} tokens/s. ` +
  `Decode: ${tokens} tokens, ${decodeTokensPerSecond.toFixed(1)} tokens/s.`;

function onReply({ data }: MessageEvent<Reply>): void {
  switch (data.kind) {
    case 'progress':
      showProgress(data.share);
      return showStatus(`Loading ${data.name}`);
    case 'loaded':
      find<HTMLSelectElement>('[name=form]').value = data.hasChatTemplate ? 'chat' : 'text';
      return enter('ready', data.summary);
    case 'text':
      output.append(data.text);
      return showStatus(speedsOf(data.stats));
    case 'ended':
      find('#routes').hidden = false;
      find('#table').replaceChildren(tableOf(SUMMARY_COLUMNS, data.routes));
      return enter('ready', `${data.stats.stopped ? ENDINGS[data.stats.stopped] : 'Stopped'}. ${speedsOf(data.stats)}`);
    case 'failed':
      return enter(state === 'loading' ? 'empty' : 'ready', data.message, true);
  }
}

// The source is whichever was given last.
files.onchange = () => (url.value = '');
url.oninput = () => (files.value = '');

loading.onsubmit = (event) => {
  event.preventDefault();
  const chosen = [...files.files!];
  const source = url.value.trim() || (chosen.length > 1 ? chosen : chosen[0]);
  if (!source) return showStatus('Choose a file, or give a URL or hub name.', true);
  // A new worker, since only that returns the last model's memory to the device.
  worker?.terminate();
  worker = new Worker(new URL('chat-worker.js', import.meta.url), { type: 'module' });
  worker.onmessage = onReply;
  worker.onerror = ({ message }) => enter('empty', `The worker failed: ${message ?? 'it did not load'}`, true);
  enter('loading', 'Loading');
  const bits = (Number(fieldOf(loading, 'bits')) || undefined) as Bits | undefined;
  send({ kind: 'load', source, bits, threads: Number(fieldOf(loading, 'threads')) });
};

prompting.onsubmit = (event) => {
  event.preventDefault();
  const [prompt, chat] = [fieldOf(prompting, 'prompt'), fieldOf(prompting, 'form') === 'chat'];
  const [maxTokens, temperature] = ['maxTokens', 'temperature'].map((name) => Number(fieldOf(prompting, name)));
  output.textContent = chat ? '' : prompt;
  enter('generating', 'Reading the prompt');
  send({ kind: 'generate', prompt, chat, maxTokens, temperature });
};

find('#stop').onclick = () => (state === 'loading' ? enter('empty', 'Cancelled') : send({ kind: 'stop' }));
