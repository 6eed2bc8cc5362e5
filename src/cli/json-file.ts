import { readFileSync } from 'node:fs';

/** `what` names the file's kind in a refusal. The decoder drops the byte order mark that Windows tools write. */
export function readJsonFile<Value>(path: string, what: string, check: (value: Value) => Value): Value {
  try {
    return check(JSON.parse(new TextDecoder().decode(readFileSync(path))) as Value);
  } catch (cause) {
    throw new Error(`cannot use the ${what} ${path}: ${(cause as Error).message}`, { cause });
  }
}
