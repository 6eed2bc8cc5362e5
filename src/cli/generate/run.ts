import { existsSync } from 'node:fs';
import type { Activations, CacheBits } from '../../core/index.js';
import {
  ContextFullError,
  type GeneratedToken,
  type GenerateOptions,
  inspectModel,
  loadModel,
  type LoadOptions,
  type Model,
  type QuantizeOptions,
  type SessionStats,
} from '../../llm/index.js';
import { checkRecipe } from '../../llm/recipe.js';
import { type KernelFlags, startKernels } from '../kernels.js';
import { megabytesOf, sourceOptions } from '../model-source.js';
import { write } from '../output/stdout.js';
import { note, Progress } from '../progress.js';
import { readJsonFile, readStandardInput } from '../text-file.js';

/** The flags that are options of `generate` by the same name. */
const OPTION_FLAGS = [
  'maxTokens',
  'temperature',
  'topK',
  'topP',
  'minP',
  'seed',
  'repetitionPenalty',
  'stop',
  'logprobs',
  'lookahead',
] as const;

export interface GenerateFlags extends KernelFlags, Pick<GenerateOptions, (typeof OPTION_FLAGS)[number]> {
  model: string;
  prompt?: string;
  ids?: number[];
  chat?: boolean;
  system?: string;
  var?: Record<string, unknown>;
  parseSpecial?: boolean;
  modelSampling?: boolean;
  context?: number;
  quantize?: QuantizeOptions;
  recipe?: string;
  activations: Activations;
  cacheBits: CacheBits;
  profile?: boolean;
}

const ENDINGS = {
  maxTokens: 'reached --max-tokens',
  stopToken: 'the model ended',
  stop: 'reached a --stop',
  context: 'the context is full',
};

/** A terminal would obey control characters in a model's output. */
const forOutput = (text: string): string => (process.stdout.isTTY ? text.replace(/[^\P{Cc}\n\t]/gu, '') : text);

/** A model loads even if it takes no text, which would show only after the whole download. */
async function checkTakesText({ model, chat }: GenerateFlags): Promise<void> {
  const { tokenizerProblem, hasChatTemplate } = await inspectModel(model, sourceOptions(model));
  if (tokenizerProblem) throw new Error(`${model} takes only --ids: ${tokenizerProblem}`);
  if (chat && hasChatTemplate === false) throw new Error(`${model} has no chat template; give it a plain --prompt`);
}

async function load(source: string, options: LoadOptions): Promise<Model> {
  const progress = new Progress();
  try {
    return await loadModel(source, {
      ...options,
      ...sourceOptions(source),
      onProgress: ({ loaded, total }) => progress.update(`loading, ${megabytesOf(loaded, total)}`, loaded, total),
    });
  } finally {
    progress.clear();
  }
}

function encodeChat(model: Model, prompt: string, { system, var: variables, parseSpecial }: GenerateFlags): number[] {
  const opening = system === undefined ? [] : [{ role: 'system', content: system }];
  return model.encodeChat([...opening, { role: 'user', content: prompt }], variables, { parseSpecial });
}

function generateOptions({ samplingDefaults, unsupportedSampling }: Model, flags: GenerateFlags): GenerateOptions {
  const given = Object.fromEntries(
    OPTION_FLAGS.flatMap((key) => (flags[key] === undefined ? [] : [[key, flags[key]]])),
  );
  const options: GenerateOptions = { ...(flags.modelSampling && samplingDefaults), ...given };
  if (flags.modelSampling) {
    note(
      `the model's sampling: ${Object.keys(samplingDefaults).length > 0 ? JSON.stringify(samplingDefaults) : 'none is stated'}`,
    );
    if (unsupportedSampling.length > 0) note(`not supported, and left out: ${unsupportedSampling.join(', ')}`);
  }
  if (!options.temperature && (flags.topK ?? flags.topP ?? flags.minP ?? flags.seed) !== undefined) {
    note('--top-k, --top-p, --min-p and --seed have no effect without a --temperature');
  }
  return options;
}

function logprobsLine(model: Model, { token, text, logprob, logprobs }: GeneratedToken): string {
  const textOf = (id: number) => (model.hasTokenizer ? Buffer.from(model.tokenBytes(id)).toString() : '');
  const likeliest = logprobs!.map(({ token, logprob }) => ({ token, text: textOf(token), logprob }));
  return `${JSON.stringify({ token, text, logprob, logprobs: likeliest })}\n`;
}

function summary(stats: SessionStats): string {
  const { promptTokens, prefillTokensPerSecond, tokens, decodeTokensPerSecond, steps, stopped } = stats;
  return (
    `prefill: ${promptTokens} tokens, ${prefillTokensPerSecond.toFixed(1)} tokens/s; ` +
    `decode: ${tokens} tokens, ${decodeTokensPerSecond.toFixed(1)} tokens/s; ${steps} steps; ${ENDINGS[stopped!]}`
  );
}

async function stream(model: Model, prompt: string, flags: GenerateFlags): Promise<void> {
  const { ids, chat, logprobs, parseSpecial = false } = flags;
  const input = ids ?? (chat ? encodeChat(model, prompt, flags) : prompt);
  const session = model.session();
  const profile = flags.profile ? model.kernels.startProfile() : undefined;
  const tokens = session.generate(input, { ...generateOptions(model, flags), parseSpecial });
  const print = (text: string) => write(forOutput(text));
  if (logprobs !== undefined) {
    for await (const token of tokens) print(logprobsLine(model, token));
  } else {
    // Held back until the first token, so that a refused prompt or flag prints nothing.
    let lead = chat ? '' : (ids?.join() ?? prompt);
    for await (const { token, text } of tokens) {
      print(lead + (ids ? `,${token}` : text));
      lead = '';
    }
    print(`${lead}\n`);
  }
  if (profile) note(profile.stop().toString());
  note(summary(session.stats));
}

export async function generate(flags: GenerateFlags): Promise<void> {
  const { activations, temperature } = flags;
  if (flags.prompt === undefined && !flags.ids) throw new Error('give a --prompt, or token ids with --ids');
  if (flags.lookahead && temperature) throw new Error('--lookahead is greedy, so it cannot have a --temperature');
  const quantize = flags.recipe === undefined ? flags.quantize : readJsonFile(flags.recipe, 'recipe', checkRecipe);
  const prompt = flags.prompt === '-' ? await readStandardInput() : (flags.prompt ?? '');
  if (!flags.ids && !existsSync(flags.model)) await checkTakesText(flags);
  const kernels = await startKernels(flags);
  try {
    await stream(
      await load(flags.model, {
        kernels,
        contextLength: flags.context,
        cacheBits: flags.cacheBits,
        quantize,
        activations,
      }),
      prompt,
      flags,
    );
  } catch (cause) {
    if (!(cause instanceof ContextFullError)) throw cause;
    const { needed, isExact, contextLength } = cause;
    throw new Error(
      `the prompt has ${isExact ? '' : 'at least '}${needed} tokens, but the context of ${contextLength} is shorter; raise --context`,
      { cause },
    );
  } finally {
    kernels.dispose();
  }
}
