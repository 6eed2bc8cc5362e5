// Files that users hand to the command. `what` names the file's kind in a refusal.
import { readFileSync, statSync } from 'node:fs';
import { checkTextSize, decodeText } from '../common/text.js';
import { noteRead } from './output/overlap.js';

function naming<Value>(name: string, read: () => Value): Value {
  try {
    return read();
  } catch (cause) {
    throw new Error(`cannot use the ${name}: ${(cause as Error).message}`, { cause });
  }
}

/** Refuses a file that holds no text. */
export const readTextFile = (path: string, what: string): string =>
  naming(`${what} ${path}`, () => {
    noteRead(path);
    checkTextSize(statSync(path).size);
    const text = decodeText(readFileSync(path));
    if (text.trim() === '') throw new Error('it is empty');
    return text;
  });

export function readJsonFile<Value>(path: string, what: string, check: (value: Value) => Value): Value {
  const text = readTextFile(path, what);
  return naming(`${what} ${path}`, () => check(JSON.parse(text) as Value));
}

export async function readStandardInput(): Promise<string> {
  noteRead(process.stdin.fd, 'standard input');
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of process.stdin as AsyncIterable<Buffer>) {
    pieces.push(piece);
    naming('standard input', () => checkTextSize((size += piece.length)));
  }
  return naming('standard input', () => decodeText(Buffer.concat(pieces)));
}
