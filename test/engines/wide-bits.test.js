// V8's 256-bit pass is experimental, so it is trusted only as far as this goes: every route and format, in the optimizing tier,
// has the bits with the pass on that it has with the pass off.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { TARGETS } from '../../scripts/targets.js';
import { chromiumOptions } from '../support/chromium.js';
import { serveFolder } from '../support/site.js';
import { folder, node, runIn, WIDE_NODES, WITHOUT_VNNI } from './engines.js';

const hashEverything = (guest, options) => guest.hashEverything(options);

const inNode = (version) => async (builds, isWide, flags) => {
  const options = builds.map((simd) => ({ simd, wideVectors: isWide }));
  const { result } = await runIn(node(version, '--no-liftoff', ...flags), hashEverything, options);
  for (const { info } of result) expect(info.forms.vectors).toBe(isWide ? '256-bit' : '128-bit');
  return result;
};

/** A page cannot tell that the pass is on, so it takes the small tiles. The pass's own trace tells the test. */
async function inChromium(builds, isWide, flags) {
  writeFileSync(join(folder, 'index.html'), '');
  const site = await serveFolder(folder);
  const v8Flags = ['--no-liftoff', `--${isWide ? '' : 'no-'}wasm-revectorize`, '--trace-wasm-revectorize', ...flags];
  const server = await chromium.launchServer({
    ...chromiumOptions([`--js-flags=${v8Flags.join(' ')}`]),
    host: '127.0.0.1',
  });
  let wasWidened = false;
  server.process().stdout.on('data', (text) => (wasWidened ||= text.includes('Decided to vectorize')));
  try {
    const page = await (await chromium.connect(server.wsEndpoint())).newPage();
    await page.goto(site.url);
    const options = JSON.stringify(builds.map((simd) => ({ simd })));
    const result = await page.evaluate(`import('./guest.mjs').then((guest) => guest.hashEverything(${options}))`);
    expect(wasWidened).toBe(isWide);
    return result;
  } finally {
    await server.close();
    site.close();
  }
}

const ENGINES = [...WIDE_NODES.map((version) => [`Node ${version}`, inNode(version)]), ['Chromium', inChromium]];

describe.each(ENGINES)('%s', (_, run) => {
  let narrow;
  beforeAll(async () => void (narrow = await run(TARGETS, false, [])));

  function expectSameBits({ info, hashes }) {
    const wanted = narrow[TARGETS.indexOf(info.simd)].hashes;
    expect(hashes.length).toBe(wanted.length);
    expect(hashes.filter(([, hash], i) => hash !== wanted[i][1]).map(([label]) => label)).toEqual([]);
  }

  test('the pass changes no bit', async () => {
    for (const wide of await run(TARGETS, true, [])) expectSameBits(wide);
  });

  test('nor does it without AVX-VNNI', async ({ skip }) => {
    skip(narrow.at(-1).info.forms.dot === 'byte16', 'this CPU has none');
    const [wide] = await run(['relaxed'], true, WITHOUT_VNNI);
    expect(wide.info.forms.dot).toBe('byte16');
    expectSameBits(wide);
  });
});
