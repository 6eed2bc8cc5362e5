import { createKernels } from '../../core/index.js';
import { inspectModel, loadModel, type LoadProgress, type Model, type Session } from '../../llm/index.js';
import { asSentence } from '../sentence.js';
import { Context } from './context.js';
import { explainFailure, explainNoTokenizer } from './failures.js';
import type { Description, LoadRequest, Message, Outcome, ReplyRequest, Request } from './messages.js';

/** For a model that names none of its own. Small models loop when they decode greedily with no penalty. */
const SAMPLING = { temperature: 0.4, topK: 40, topP: 0.9, repetitionPenalty: 1.1 };

const post = (message: Message) => postMessage(message);

let model: Model;
let session: Session;
let context: Context;
let running = new AbortController();

const defaultSampling = () => ({ ...SAMPLING, ...model.samplingDefaults });

async function load({ source, bits, threads, contextLength, cacheBits }: LoadRequest): Promise<Description> {
  const options = { contextLength, cacheBits, quantize: bits && { bits }, cache: true };
  const notes = new Set<string>();
  const removal = new AbortController();
  const onNote = (note: string) => {
    // As by Remove in another tab.
    if (note.includes('deleted during its download'))
      removal.abort(new Error('the model was removed, so its download stopped'));
    post({ kind: 'note', message: asSentence(note) });
    // Of all that a load survives, only a download that was not kept still matters afterwards.
    if (note.includes('cannot be cached')) notes.add(asSentence(note));
  };
  // The headers tell of a missing tokenizer before the weights are downloaded.
  const { tokenizerProblem } = await inspectModel(source, { ...options, onNote });
  if (tokenizerProblem) throw new Error(explainNoTokenizer(tokenizerProblem, source));
  const kernels = await createKernels({ threads });
  const onProgress = ({ loaded, total }: LoadProgress) => post({ kind: 'progress', loaded, total });
  model = await loadModel(source, { ...options, kernels, onNote, onProgress, signal: removal.signal });
  // The tokenizer is built on first use, which would delay the first reply.
  model.encode('');
  session = model.session();
  context = new Context(model);
  const { simd, threads: started } = kernels.info;
  if (started < threads) kernels.info.notes.forEach((note) => notes.add(asSentence(note)));
  const { temperature, repetitionPenalty } = defaultSampling();
  const memory = `${Math.ceil(kernels.memoryUsage().usedBytes / 1e6)} MB of memory`;
  return {
    summary: `${memory}, ${started === 1 ? 'one thread' : `${started} threads`}, the ${simd} build`,
    notes: [...notes],
    contextLength: model.config.contextLength,
    hasChatTemplate: model.hasChatTemplate,
    sampling: { temperature, repetitionPenalty },
  };
}

async function reply({ conversation, maxTokens, sampling }: ReplyRequest): Promise<Outcome> {
  const { signal } = (running = new AbortController());
  const fitted = context.begin(conversation, maxTokens);
  const ids = session.reusePrefix(fitted.ids);
  const reused = session.position;
  const profile = model.kernels.startProfile();
  let { dropped } = fitted;
  try {
    for await (const { token, text } of session.generate(ids, {
      ...defaultSampling(),
      ...sampling,
      maxTokens,
      signal,
    })) {
      context.wrote(token);
      if (text === '') continue;
      post({ kind: 'text', text, dropped });
      dropped = 0;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    profile.stop();
  }
  return { stats: session.stats, reused, position: session.position, routes: profile.stop().rows };
}

onmessage = ({ data }: MessageEvent<Request>) => {
  if (data.kind === 'stop') return running.abort();
  (data.kind === 'load' ? load(data) : reply(data)).then(
    (result) => post({ kind: 'done', result }),
    (error: Error) =>
      post({ kind: 'failed', message: explainFailure(error, data.kind === 'load' ? data.source : undefined) }),
  );
};
