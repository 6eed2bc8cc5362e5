import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const DIST = join(import.meta.dirname, '../../dist');

test('the entries, the command and the pages hold each file of the loader once', () => {
  const sources = readdirSync(DIST, { recursive: true })
    .filter((name) => name.endsWith('.js.map'))
    .flatMap((name) => JSON.parse(readFileSync(join(DIST, name), 'utf8')).sources)
    .map((path) => /src\/(sources|formats|text|llm)\/.*/.exec(path)?.[0])
    .filter(Boolean);
  expect(sources).toContain('src/llm/load/load.ts');
  expect(sources.filter((path, i) => sources.indexOf(path) !== i)).toEqual([]);
});
