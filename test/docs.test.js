import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BUILDS } from './support/kernels.js';

const ROOT = join(import.meta.dirname, '..');
const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

test("the README's example runs, and prints a profile", () => {
  const [, input] = /```js\n([^]*?)```/.exec(read('README.md'));
  const output = execFileSync(process.execPath, ['--input-type=module'], { input, cwd: ROOT, encoding: 'utf8' });
  expect(output).toMatch(/\| matmul +\| int8-block-row +\| +1 \| +[\d.]+ \| +524288 \|/);
});

test('the list of routes is the route table', () => {
  const listed = [...read('docs/counting.md').matchAll(/^\| `(\w+)` +\| `([\w-]+)` +\| (.*?) +\|$/gm)];
  expect(listed.map(([, op, route, condition]) => ({ op, route, condition }))).toEqual(
    BUILDS[0].nk.routes().filter(({ op, route }) => route !== 'simd' && op !== 'matmulEach'),
  );
});

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  for (const [, file, anchor] of read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
    const target = file ? join(dirname(page), file) : page;
    expect(existsSync(join(ROOT, target)), target).toBe(true);
    if (anchor)
      expect(
        read(target)
          .match(/^#+ .*/gm)
          .map((heading) =>
            heading
              .replace(/^#+ |'/g, '')
              .toLowerCase()
              .replaceAll(' ', '-'),
          ),
      ).toContain(anchor);
  }
});
