import { createKernels, type Activations, type KernelOptions } from '../../index.js';
import { inspectModel, loadModel } from '../../llm/index.js';
import type { GenerateOptions, LoadOptions, Model, QuantizeOptions, SessionStats } from '../../llm/index.js';
import { checkRecipe } from '../../llm/recipe.js';
import { resolveModelSource } from '../model-source.js';
import { note, Progress } from '../progress.js';
import { readJsonFile, readStandardInput } from '../text-file.js';

export interface GenerateFlags
  extends
    Pick<KernelOptions, 'simd' | 'threads'>,
    Pick<GenerateOptions, 'maxTokens' | 'temperature' | 'topK' | 'topP' | 'seed' | 'lookahead'> {
  model: string;
  prompt?: string;
  ids?: number[];
  chat?: boolean;
  system?: string;
  context?: number;
  quantize?: QuantizeOptions;
  recipe?: string;
  activations: Activations;
  profile?: boolean;
}

const ENDINGS = { maxTokens: 'reached --max-tokens', stopToken: 'the model ended', context: 'the context is full' };

/** A terminal would obey control characters in a model's output. */
const forOutput = (text: string): string => (process.stdout.isTTY ? text.replace(/[^\P{Cc}\n\t]/gu, '') : text);

async function load(name: string, options: LoadOptions): Promise<Model> {
  const source = await resolveModelSource(name, async () => {
    const { unsupported } = await inspectModel(name, options);
    if (unsupported.length > 0) throw new Error(`cannot load ${name}: ${unsupported.join('; ')}`);
  });
  const progress = new Progress();
  try {
    return await loadModel(source, {
      ...options,
      onProgress: ({ loaded, total }) => progress.update('loading', loaded, total),
    });
  } finally {
    progress.clear();
  }
}

function encode(model: Model, prompt: string, { chat, system }: GenerateFlags): number[] {
  if (!chat) return model.encode(prompt);
  const opening = system === undefined ? [] : [{ role: 'system', content: system }];
  return model.encodeChat([...opening, { role: 'user', content: prompt }]);
}

function summary(stats: SessionStats): string {
  const { promptTokens, prefillTokensPerSecond, tokens, decodeTokensPerSecond, steps, stopped } = stats;
  return (
    `prefill: ${promptTokens} tokens, ${prefillTokensPerSecond.toFixed(1)} tokens/s; ` +
    `decode: ${tokens} tokens, ${decodeTokensPerSecond.toFixed(1)} tokens/s; ${steps} steps; ${ENDINGS[stopped!]}`
  );
}

async function stream(model: Model, prompt: string, flags: GenerateFlags): Promise<void> {
  const { ids, chat, maxTokens, temperature, topK, topP, seed, lookahead } = flags;
  const input = ids ?? encode(model, prompt, flags);
  const session = model.session();
  const profile = flags.profile ? model.kernels.startProfile() : undefined;
  // Held back until the first token, so that a refused prompt or flag prints nothing.
  let lead = chat ? '' : (ids?.join() ?? prompt);
  for await (const { token, text } of session.generate(input, {
    maxTokens,
    temperature,
    topK,
    topP,
    seed,
    lookahead,
  })) {
    process.stdout.write(forOutput(lead + (ids ? `,${token}` : text)));
    lead = '';
  }
  process.stdout.write(`${forOutput(lead)}\n`);
  if (profile) note(profile.stop().toString());
  note(summary(session.stats));
}

export async function generate(flags: GenerateFlags): Promise<void> {
  const { simd, threads, activations, temperature } = flags;
  if (flags.prompt === undefined && !flags.ids) throw new Error('give a --prompt, or token ids with --ids');
  if (flags.lookahead && temperature) throw new Error('--lookahead is greedy, so it cannot have a --temperature');
  if (!temperature && (flags.topK ?? flags.topP ?? flags.seed) !== undefined) {
    note('--top-k, --top-p and --seed have no effect without a --temperature');
  }
  const quantize = flags.recipe === undefined ? flags.quantize : readJsonFile(flags.recipe, 'recipe', checkRecipe);
  const prompt = flags.prompt === '-' ? await readStandardInput() : (flags.prompt ?? '');
  const kernels = await createKernels({ simd, threads });
  try {
    if (threads !== 'auto' && kernels.info.threads !== threads) kernels.info.notes.forEach(note);
    await stream(
      await load(flags.model, { kernels, contextLength: flags.context, quantize, activations }),
      prompt,
      flags,
    );
  } finally {
    kernels.dispose();
  }
}
