import { readdirSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { folderOf, load, logitsOf, temporaryFolder } from '../llm/helpers.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { serveHub } from '../support/models-hub.js';
import { hubFiles, tinyModel } from '../support/models.js';

export const MIB = 2 ** 20;

async function version(seed) {
  // Its weights take 3.4 MB, and so several ranges.
  const model = tinyModel({ model_type: 'qwen2', vocab_size: 6000 }, seed);
  const files = { ...hubFiles(model), 'm-Q4_K_M.gguf': ggufBytes(ggufContents(model)) };
  return { model, files, gguf: Buffer.from(files['m-Q4_K_M.gguf']) };
}

/** Two versions of one model, with files of the same sizes. */
export const [OLD, NEW] = [await version(1), await version(2)];
export const GGUF = 'm-Q4_K_M.gguf';

/** Points the hub's settings at a mock, with an empty HF_HOME and cache. `open` loads with these and keeps the notes. */
export async function setUp(files = OLD.files, kind) {
  const hub = await serveHub(files, kind);
  const [home, cache, notes] = [temporaryFolder(), temporaryFolder(), []];
  for (const name of Object.keys(process.env).filter((key) => /^(HF_|HUGGING|TRANSFORMERS_)/.test(key))) {
    vi.stubEnv(name, undefined);
  }
  Object.entries({ HF_ENDPOINT: hub.url, HF_HOME: home, NIBBLEKIT_CACHE: cache }).forEach((pair) =>
    vi.stubEnv(...pair),
  );
  onTestFinished(() => (hub.close(), vi.unstubAllEnvs()));
  const open = (source, options) => load(source, { cache: true, onNote: (note) => notes.push(note), ...options });
  const cachedFiles = () => readdirSync(cache, { recursive: true }).filter((name) => /\w\.\w+$/.test(name));
  return { hub, home, cache, notes, open, cachedFiles };
}

const IDS = [1, 3000, 5999];

export async function expectVersion(loading, want) {
  const got = await logitsOf(await loading, IDS);
  want.logits ??= await logitsOf(await load(folderOf(want.model)), IDS);
  expect(got.every((value, i) => value === want.logits[i])).toBe(true);
}

/** Sends the first `count` bytes of the answer that is due, and then calls `then`. */
export function sendPart({ response, answer }, count, then = () => {}) {
  response.writeHead(answer.status, answer.headers).write(answer.body.subarray(0, count), then);
  return true;
}

/** Changes the byte at `offset` of a file, if the answer holds it. Returns whether it did. */
export function flip({ answer, first }, offset) {
  const at = offset - (answer.status === 206 ? first : 0);
  if (answer.status >= 300 || at < 0 || at >= answer.body.length) return false;
  answer.body = Buffer.from(answer.body);
  answer.body[at] ^= 1;
  return true;
}

/** A fault that changes one byte of a file, the first `times` that it is sent. */
export function damage(file, offset, times = Infinity) {
  return (request) => void (request.path === file && times > 0 && flip(request, offset) && times--);
}

/** Where a change to config.json leaves valid JSON, and another model. */
export const IN_CONFIG = String(OLD.files['config.json']).search(/(?<="rope_theta": ?\d)\d/);

export const drop = (request, count) => sendPart(request, count, () => request.response.socket?.end());
export const refuse = ({ response }, status, headers, body) => Boolean(response.writeHead(status, headers).end(body));
