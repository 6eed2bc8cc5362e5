import { encodeSafetensors } from '../../formats/safetensors-writer.js';
import {
  type Embedder,
  type EmbedderOptions,
  type EmbedOptions,
  loadEmbedder,
  TextTooLongError,
} from '../../llm/index.js';
import { type KernelFlags, startKernels } from '../kernels.js';
import { megabytesOf, sourceOptions } from '../model-source.js';
import { destinationOf } from '../output/destination.js';
import { writeInTurn } from '../output/stdout.js';
import { writeWhole } from '../output/whole.js';
import { note, Progress } from '../progress.js';
import { readStandardInput, readTextFile } from '../text-file.js';

export interface EmbedFlags
  extends KernelFlags, Pick<EmbedderOptions, 'pooling' | 'normalize' | 'maxTokens' | 'quantize'> {
  model: string;
  out?: string;
  prefix?: string;
  parseSpecial?: boolean;
  truncate?: boolean;
}

/** Texts are embedded and written this many at a time. */
const GROUP = 256;

/** An empty line is a text too, so that line n has vector n. */
async function readLines(file: string | undefined): Promise<string[]> {
  const isPiped = file === undefined || file === '-';
  if (isPiped && process.stdin.isTTY) note('reading a text a line from the terminal; end with Ctrl-D');
  const text = isPiped ? await readStandardInput() : readTextFile(file, 'texts');
  if (text === '') throw new Error('there is no text to embed: give a file, or pipe in one text a line');
  return text.replace(/\n$/, '').split('\n');
}

/** Before any vector is written. */
function checkLengths(embedder: Embedder, lines: string[], options: EmbedOptions): void {
  for (const [index, line] of lines.entries()) {
    try {
      embedder.encode(line, options);
    } catch (cause) {
      if (!(cause instanceof TextTooLongError)) throw cause;
      const lengths = `${cause.isExact ? '' : 'at least '}${cause.tokens} tokens, but the model takes ${cause.maxTokens}`;
      throw new Error(`line ${index + 1} has ${lengths}; split it, or give --truncate to cut it`, { cause });
    }
  }
}

async function* vectorsOf(embedder: Embedder, lines: string[], flags: EmbedFlags) {
  const { prefix, parseSpecial = false, truncate } = flags;
  if (!truncate) checkLengths(embedder, lines, { prefix, parseSpecial });
  const [progress, began] = [new Progress(), performance.now()];
  let cut = 0;
  for (let first = 0; first < lines.length; first += GROUP) {
    const cutBefore = cut;
    const vectors = await embedder.embed(lines.slice(first, first + GROUP), {
      prefix,
      parseSpecial,
      truncate,
      onProgress({ done, truncated }) {
        cut = cutBefore + truncated;
        progress.update(`${first + done} of ${lines.length} texts`, first + done, lines.length);
      },
    });
    progress.clear();
    yield* vectors;
  }
  const seconds = ((performance.now() - began) / 1000).toFixed(2);
  const pooling = [embedder.pooling].flat().join(' and ');
  note(
    `${lines.length} texts in ${seconds} s; ${embedder.dimensions} dimensions, ${pooling} pooling, ${embedder.normalize ? '' : 'not '}normalized`,
  );
  if (cut > 0) note(`${cut} of them had more than ${embedder.maxTokens} tokens, and were cut`);
}

/** Nine digits give back the same f32. */
async function* jsonLines(vectors: AsyncIterable<Float32Array>, lines: string[]) {
  let index = 0;
  for await (const vector of vectors) {
    yield `${JSON.stringify({ text: lines[index++], embedding: Array.from(vector, (value) => Number(value.toPrecision(9))) })}\n`;
  }
}

async function* safetensors(vectors: AsyncIterable<Float32Array>, count: number, width: number) {
  const data = new Float32Array(count * width);
  let index = 0;
  for await (const vector of vectors) data.set(vector, width * index++);
  yield encodeSafetensors([{ name: 'embeddings', dtype: 'F32', shape: [count, width], data }]);
}

export async function embed(file: string | undefined, flags: EmbedFlags): Promise<void> {
  const { model, out, pooling, normalize, maxTokens, quantize } = flags;
  const destination = out === undefined ? undefined : destinationOf(out);
  const lines = await readLines(file);
  const kernels = await startKernels(flags);
  const progress = new Progress();
  async function* output() {
    const embedder = await loadEmbedder(model, {
      ...sourceOptions(model),
      kernels,
      pooling,
      normalize,
      maxTokens,
      quantize,
      onProgress: ({ loaded, total }) => progress.update(`loading, ${megabytesOf(loaded, total)}`, loaded, total),
    }).finally(() => progress.clear());
    const vectors = vectorsOf(embedder, lines, flags);
    yield* out?.endsWith('.safetensors')
      ? safetensors(vectors, lines.length, embedder.dimensions)
      : jsonLines(vectors, lines);
  }
  try {
    const fill = async (write: typeof writeInTurn) => {
      for await (const piece of output()) await write(piece);
    };
    await (destination ? writeWhole((put) => put(destination, fill)) : fill(writeInTurn));
  } finally {
    kernels.dispose();
  }
}
