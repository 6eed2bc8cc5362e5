// The --model flag of every command: hub names are downloaded once into a cache, and all else is used where it is.
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { ifPresent, type ByteSource } from '../llm/files/byte-source.js';
import { parseHubName, WEIGHT_FILE } from '../llm/files/hub.js';
import { locate } from '../llm/files/locate.js';
import { readStart } from '../llm/files/sniff.js';
import { WeightFile } from '../llm/files/weight-file.js';
import { Progress } from './progress.js';

const SIDE_FILES = [
  'config.json',
  'generation_config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'chat_template.jinja',
];
const PIECE_BYTES = 2 ** 20;
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function cacheFolder(): string {
  const { NIBBLEKIT_CACHE, XDG_CACHE_HOME } = process.env;
  return NIBBLEKIT_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'nibblekit');
}

/** `path` appears only when it is whole. */
async function download(source: ByteSource, path: string, onProgress: (bytes: number) => void): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  const endBy = (signal: NodeJS.Signals) => {
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of ENDING_SIGNALS) process.once(signal, endBy);
  try {
    const file = openSync(partial, 'w');
    const piece = new Uint8Array(PIECE_BYTES);
    let written = 0;
    try {
      for (let count = piece.length; count === piece.length; onProgress((written += count))) {
        count = await source.readInto(piece, written);
        writeFileSync(file, piece.subarray(0, count));
      }
    } finally {
      closeSync(file);
    }
    if (written < source.size && source.size < Infinity) {
      throw new Error(`the download of ${source.label} ended after ${written} of ${source.size} bytes`);
    }
    renameSync(partial, path);
  } finally {
    for (const signal of ENDING_SIGNALS) process.off(signal, endBy);
    rmSync(partial, { force: true });
  }
}

async function downloadModel(source: string, target: string): Promise<void> {
  const location = await locate(source);
  const weights = await WeightFile.open(location);
  weights.close();
  const optional = weights.format === 'gguf' ? [] : SIDE_FILES;
  const progress = new Progress();
  for (const name of [...optional, ...weights.fileNames]) {
    const path = join(target, name);
    if (existsSync(path)) continue;
    const saved = location.folder.open(name).then(async (file) => {
      try {
        await readStart(file);
        await download(file, path, (bytes) => progress.update(`downloading ${name}`, bytes, file.size));
      } finally {
        file.close();
        progress.clear();
      }
    });
    await (optional.includes(name) ? ifPresent(saved) : saved);
  }
}

/**
 * What to give `loadModel` or `openWeights` for a --model flag. A cached model needs no network.
 * `beforeDownload` may throw, to refuse a model from its headers.
 */
export async function resolveModelSource(source: string, beforeDownload?: () => Promise<void>): Promise<string> {
  const hubName = existsSync(source) ? undefined : parseHubName(source);
  if (!hubName) return source;
  const path = join(cacheFolder(), hubName.repository, hubName.path);
  const isFile = WEIGHT_FILE.test(hubName.path);
  // Only this tells a model that lacks an optional file from one whose download was interrupted.
  const marker = isFile ? `${path}.complete` : join(path, '.complete');
  if (!existsSync(marker) || !existsSync(path)) {
    await beforeDownload?.();
    await downloadModel(source, isFile ? dirname(path) : path);
    writeFileSync(marker, '');
  }
  return path;
}
