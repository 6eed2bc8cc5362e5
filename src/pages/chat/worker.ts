import { type Bits, createKernels, type ProfileRow } from '../../index.js';
import { loadModel, type Model, type ModelSource, type Session, type SessionStats } from '../../llm/index.js';

export type Request =
  | { kind: 'load'; source: ModelSource; bits: Bits | undefined; threads: number }
  | { kind: 'generate'; prompt: string; chat: boolean; maxTokens: number; temperature: number }
  | { kind: 'stop' };

export type Reply =
  | { kind: 'progress'; share: number; name: string }
  | { kind: 'loaded'; summary: string; hasChatTemplate: boolean }
  | { kind: 'text'; text: string; stats: SessionStats }
  | { kind: 'ended'; stats: SessionStats; routes: ProfileRow[] }
  | { kind: 'failed'; message: string };

const reply = (message: Reply) => postMessage(message);

let model: Model;
let session: Session;
let running = new AbortController();

async function load({ source, bits, threads }: Request & { kind: 'load' }): Promise<void> {
  const kernels = await createKernels({ threads });
  model = await loadModel(source, {
    kernels,
    quantize: bits && { bits },
    onProgress: ({ loaded, total, name }) => reply({ kind: 'progress', share: loaded / total, name }),
  });
  session = model.session();
  const { architecture, layers, contextLength } = model.config;
  const megabytes = (kernels.memoryUsage().usedBytes / 1e6).toFixed(0);
  const summary = `Loaded ${architecture}: ${layers} layers, a context of ${contextLength}, ${megabytes} MB, ${kernels.info.simd}`;
  reply({
    kind: 'loaded',
    summary: [summary, ...kernels.info.notes].join('; '),
    hasChatTemplate: model.hasChatTemplate,
  });
}

async function generate({ prompt, chat, maxTokens, temperature }: Request & { kind: 'generate' }): Promise<void> {
  const { signal } = (running = new AbortController());
  const ids = session.reusePrefix(chat ? model.encodeChat([{ role: 'user', content: prompt }]) : model.encode(prompt));
  const profile = model.kernels.startProfile();
  try {
    for await (const { text } of session.generate(ids, { maxTokens, temperature, signal })) {
      reply({ kind: 'text', text, stats: session.stats });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    profile.stop();
  }
  reply({ kind: 'ended', stats: session.stats, routes: profile.stop().rows });
}

onmessage = ({ data }: MessageEvent<Request>) => {
  if (data.kind === 'stop') return running.abort();
  const work = data.kind === 'load' ? load(data) : generate(data);
  work.catch((error: Error) => reply({ kind: 'failed', message: error.message }));
};
