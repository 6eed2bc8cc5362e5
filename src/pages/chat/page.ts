import type { Bits } from '../../core/index.js';
import { SUMMARY_COLUMNS } from '../../core/profile/report.js';
import { fieldOf, find, ignoreDoubleClicks, tableOf } from '../dom.js';
import { keepForm } from '../kept-form.js';
import { checkAddress, nameOf } from './address.js';
import { type LibraryUser, megabytes, showLibrary } from './library.js';
import type { LoadRequest, Outcome, ReplyRequest, Update } from './messages.js';
import { RunningModel } from './running-model.js';
import { setStatus } from './status.js';
import {
  beginTurn,
  clearTranscript,
  forgetOldest,
  hasTurns,
  rememberedTurns,
  restoreTranscript,
  storeTranscript,
} from './transcript.js';

/** Decoding waits on memory, so more threads than this seldom help, and a phone's other cores are its slow ones. */
const MOST_DEFAULT_THREADS = 4;
const SAMPLING_FIELDS = ['temperature', 'repetitionPenalty'] as const;
const ROUTE_COLUMNS = SUMMARY_COLUMNS.filter(({ title }) => title !== 'exact');
const ENDINGS: Record<string, string> = {
  maxTokens: 'Cut short at the most tokens for a reply.',
  context: 'Cut short, because the context is full.',
};

const NO_REPLY: Record<string, string> = {
  byHand: 'Stopped before the reply began.',
  context: 'This message fills the context, and leaves no room for a reply.',
};

const [loading, replying, prompting] = ['#loading', '#replying', '#prompting'].map(find<HTMLFormElement>);
const input = (name: string) => find<HTMLInputElement>(`[name=${name}]`);
const [files, url, message] = ['files', 'url', 'prompt'].map(input);
const progress = find<HTMLProgressElement>('progress');

interface Held {
  model: RunningModel;
  source: LoadRequest['source'];
}

/** The model in use, and the one that is loading to take its place. */
let current: Held | undefined;
let incoming: Held | undefined;
/** Settles when the reply being written has ended. */
let answering: Promise<void> | undefined;

const library: LibraryUser = {
  inUse: () => current?.source,
  choose: load,
  onRemove: (source) => source === incoming?.source && endLoad(`Stopped the download of ${nameOf(source)}.`),
};

const numberIn = (form: HTMLFormElement, name: string) =>
  fieldOf(form, name) === '' ? undefined : Number(fieldOf(form, name));

function updateControls(): void {
  Object.assign(find('#send'), { disabled: !current, hidden: answering !== undefined });
  find('#stop').hidden = !answering;
  find('#transfer').hidden = !incoming;
  find('#toggle').hidden = find('#new').hidden = !current && !hasTurns();
}

function clearStatus(): void {
  if (!incoming) setStatus('load', '');
  setStatus('reply', '');
}

function showSetup(isOpen: boolean): void {
  find('#setup').hidden = !isOpen;
  find('#transcript').hidden = isOpen;
  find('#toggle').textContent = isOpen ? 'Back' : 'Models';
}

/** A browser can point at a wrong setting only once it is on the screen. */
function checkSettings(form: HTMLFormElement): boolean {
  if (form.checkValidity()) return true;
  showSetup(true);
  form.querySelector('details')!.open = true;
  return form.reportValidity();
}

function showForm(): void {
  const isChat = fieldOf(replying, 'form') === 'chat';
  message.placeholder = isChat ? 'Message' : 'Once upon a time';
  find('#transcript').dataset.hint = isChat ? 'Ask something.' : 'Begin a text, and the model will continue it.';
}

async function stopReply(): Promise<void> {
  current?.model.stop();
  await answering;
}

async function switchTo({ model, source }: Held): Promise<void> {
  const { summary, notes, hasChatTemplate, sampling } = model.description;
  current?.model.close();
  current = { model, source };
  await answering;
  void showLibrary(library);
  find('#model').textContent = find('#model').title = nameOf(source);
  find<HTMLOptionElement>('[value=chat]').disabled = !hasChatTemplate;
  input('form').value = hasChatTemplate ? 'chat' : 'text';
  for (const name of SAMPLING_FIELDS) input(name).placeholder = String(sampling[name]);
  showForm();
  showSetup(false);
  setStatus('reply', '');
  setStatus('load', [`Loaded ${nameOf(source)}: ${summary}.`, ...notes].join(' '));
  message.focus();
}

/** Ends a load that brought no model. */
function endLoad(reason: string, failed = false): void {
  incoming?.model.close();
  incoming = undefined;
  if (document.activeElement === find('#cancel')) leaveCancel();
  updateControls();
  setStatus('load', current ? `${reason} ${nameOf(current.source)} is still loaded.` : reason, failed);
  // What has come so far is kept, and listed to be resumed or removed.
  void showLibrary(library);
}

const leaveCancel = () => (find('#setup').hidden ? message : find('#load')).focus();

function load(source: LoadRequest['source']): void {
  if (!checkSettings(loading)) return;
  incoming?.model.close();
  const { model } = (incoming = { model: new RunningModel(), source });
  const label = `Loading ${nameOf(source)}`;
  const request: LoadRequest = {
    kind: 'load',
    source,
    bits: numberIn(loading, 'bits') as Bits | undefined,
    cacheBits: numberIn(loading, 'cacheBits') as LoadRequest['cacheBits'],
    contextLength: numberIn(loading, 'contextLength'),
    threads: numberIn(loading, 'threads')!,
  };
  let state = label;
  const onUpdate = (update: Update) => {
    if (update.kind === 'progress') {
      progress.value = update.loaded / update.total;
      state = `${label}: ${megabytes(update.loaded)} of ${megabytes(update.total)} MB`;
    }
    setStatus('load', update.kind === 'note' ? `${state}. ${update.message}` : state);
  };
  progress.removeAttribute('value');
  setStatus('reply', '');
  setStatus('load', label);
  updateControls();
  model
    .load(request, onUpdate)
    .then(async (isLoaded) => {
      if (!isLoaded) return;
      incoming = undefined;
      await switchTo({ model, source });
      updateControls();
    })
    .catch((error: Error) => endLoad(error.message, true));
}

function footnoteOf({ stats, reused }: Outcome): string {
  const { stopped, tokens, promptTokens, decodeTokensPerSecond, prefillTokensPerSecond } = stats;
  const at = (speed: number) => (speed > 0 ? ` at ${speed.toFixed(0)}/s` : '');
  const read = `read ${promptTokens}${at(prefillTokensPerSecond)}${reused > 0 ? `, reused ${reused}` : ''}`;
  const ending = stopped ? (ENDINGS[stopped] ?? '') : 'Stopped.';
  return `${ending} Wrote ${tokens} ${tokens === 1 ? 'token' : 'tokens'}${at(decodeTokensPerSecond)}, ${read}.`.trim();
}

/** A turn that ends with no reply leaves the transcript, and its message goes back into the box. */
async function answer(model: RunningModel, prompt: string): Promise<void> {
  const form = fieldOf(replying, 'form') as 'chat' | 'text';
  const { sampling, contextLength } = model.description;
  const request: ReplyRequest = {
    kind: 'reply',
    conversation: { form, system: fieldOf(replying, 'system').trim(), earlier: rememberedTurns(), prompt },
    maxTokens: numberIn(replying, 'maxTokens')!,
    sampling: { ...sampling },
  };
  for (const name of SAMPLING_FIELDS) request.sampling[name] = numberIn(replying, name) ?? sampling[name];
  const turn = beginTurn(prompt, form === 'chat');
  let footnote = 'Stopped.';
  clearStatus();
  try {
    const outcome = await model.reply(request, (update) => {
      if (update.kind !== 'text') return;
      forgetOldest(update.dropped);
      turn.append(update.text);
    });
    if (outcome) {
      footnote = footnoteOf(outcome);
      find('#routes').hidden = false;
      find('#table').replaceChildren(tableOf(ROUTE_COLUMNS, outcome.routes));
      const noReply = NO_REPLY[outcome.stats.stopped ?? 'byHand'] ?? 'The model ended without a word.';
      setStatus('reply', turn.reply ? `Context: ${outcome.position} of ${contextLength} tokens` : noReply);
    }
  } catch (error) {
    footnote = 'Cut short by an error.';
    setStatus('reply', (error as Error).message, true);
  }
  if (turn.reply) {
    turn.keep(footnote);
    return storeTranscript();
  }
  turn.remove();
  message.value = [prompt, message.value].filter(Boolean).join('\n');
}

// The source is whichever was given last.
files.onchange = () => (url.value = '');
url.oninput = () => (files.value = '');

loading.noValidate = true;
loading.onsubmit = (event) => {
  event.preventDefault();
  const address = url.value.trim();
  try {
    if (address) checkAddress(address);
    else if (files.files!.length === 0) throw new Error('Give a hub name or URL, or choose a file.');
    load(address || [...files.files!]);
  } catch (error) {
    setStatus('load', (error as Error).message, true);
  }
};

replying.onsubmit = (event) => event.preventDefault();
input('form').onchange = showForm;

prompting.onsubmit = (event) => {
  event.preventDefault();
  if (!current) return setStatus('reply', 'Choose a model first.', true);
  if (answering || message.value.trim() === '' || !checkSettings(replying)) return;
  const prompt = message.value.trimEnd();
  message.value = '';
  showSetup(false);
  answering = answer(current.model, prompt).finally(() => {
    answering = undefined;
    if (document.activeElement === find('#stop')) message.focus();
    updateControls();
  });
  updateControls();
  message.focus();
};

message.onkeydown = (event) => {
  // Enter also confirms a word in Chinese and Japanese input, which Safari marks only by the key code.
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  prompting.requestSubmit();
};

// In Chinese and Japanese input, Escape gives up a word.
addEventListener('keydown', ({ key, isComposing }) => key === 'Escape' && !isComposing && void stopReply());
find('#stop').onclick = stopReply;
find('#toggle').onclick = () => showSetup(find('#setup').hidden);
find('#cancel').onclick = () => {
  leaveCancel();
  endLoad('Cancelled.');
};
find('#new').onclick = async () => {
  await stopReply();
  clearTranscript();
  showSetup(!current);
  clearStatus();
  updateControls();
  message.focus();
};

if (crossOriginIsolated) input('threads').value = String(Math.min(navigator.hardwareConcurrency, MOST_DEFAULT_THREADS));
// An address may hold a password, and each model sets the form anew.
keepForm(loading, 'nibblekit-chat-loading', ['url']);
keepForm(replying, 'nibblekit-chat-replying', ['form']);
ignoreDoubleClicks();
addEventListener('pagehide', storeTranscript);
restoreTranscript();
if (hasTurns()) setStatus('reply', 'Your conversation is kept. Load a model to go on with it.');
showSetup(true);
updateControls();
void showLibrary(library);
