import { decodeText } from '../common/text.js';
import { ifPresent, readBytes, type ByteSource, type Folder } from './byte-source.js';
import { SourceError } from './source-error.js';

export const SNIFFED_BYTES = 64;
const MAX_TEXT_BYTES = 2 ** 27;
const TEXT_PIECE_BYTES = 2 ** 22;

/** A sign-in page, an error page or the start page of a development server. */
export function checkIsNoWebPage(label: string, start: string, contentType?: string | null): void {
  // A chat template may start with a tag too, such as <s>.
  const isHtml = contentType?.startsWith('text/html') && /^\s*<(h\d|p|div|meta|title|script|center)[ >]/i.test(start);
  if (isHtml || /^\s*<(!doctype|html|head|body|\?xml|!--)/i.test(start)) {
    const message = `${label} is an HTML page, not a model's file; check the address it came from`;
    throw new SourceError('web-page', label, message);
  }
}

/** Refuses what commonly stands in for a file that was never downloaded. */
function checkIsReal(label: string, start: string): void {
  if (start === '') throw new Error(`${label} is empty`);
  if (start.startsWith('version https://git-lfs')) {
    throw new Error(`${label} is a Git LFS pointer, not the file itself; run "git lfs pull" in its repository`);
  }
  checkIsNoWebPage(label, start);
}

/** The first bytes of a file, which tell its format. */
export async function readStart(source: ByteSource): Promise<Uint8Array> {
  const start = await readBytes(source, 0, SNIFFED_BYTES);
  checkIsReal(source.label, new TextDecoder().decode(start));
  return start;
}

export const isGguf = (start: Uint8Array): boolean => new TextDecoder().decode(start.subarray(0, 4)) === 'GGUF';

function decodeFile(label: string, bytes: Uint8Array): string {
  try {
    return decodeText(bytes);
  } catch (cause) {
    throw new Error(`cannot use ${label}: ${(cause as Error).message}`, { cause });
  }
}

export async function readText(folder: Folder, name: string): Promise<string> {
  const source = await folder.open(name);
  try {
    const pieces: Uint8Array<ArrayBuffer>[] = [];
    for (let offset = 0; offset === pieces.length * TEXT_PIECE_BYTES; offset += pieces.at(-1)!.length) {
      if (offset >= MAX_TEXT_BYTES) throw new Error(`${source.label} is larger than ${MAX_TEXT_BYTES} bytes`);
      pieces.push(await readBytes(source, offset, TEXT_PIECE_BYTES));
    }
    const text = decodeFile(source.label, new Uint8Array(await new Blob(pieces).arrayBuffer()));
    checkIsReal(source.label, text.slice(0, SNIFFED_BYTES));
    return text;
  } finally {
    source.close();
  }
}

export type Json = Record<string, unknown>;

export async function readJson(folder: Folder, name: string): Promise<Json> {
  const text = await readText(folder, name);
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value !== 'object' || value === null) throw new Error('it holds no object');
    return value as Json;
  } catch (cause) {
    throw new Error(`${name} in ${folder.label} is not valid JSON: ${(cause as Error).message}`, { cause });
  }
}

export const readOptionalJson = (folder: Folder, name: string): Promise<Json | undefined> =>
  ifPresent(readJson(folder, name));
