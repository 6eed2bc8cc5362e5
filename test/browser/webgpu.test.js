// The WebGPU example, on Chromium's software adapter.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium } from '../support/chromium.js';

const SERVER = fileURLToPath(new URL('../../examples/webgpu/serve.js', import.meta.url));

let server, url, browser;

beforeAll(async () => {
  server = spawn(process.execPath, [SERVER], { stdio: ['ignore', 'pipe', 'inherit'] });
  url = String((await once(server.stdout, 'data'))[0]).trim();
  browser = await launchChromium(['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader']);
});

afterAll(async () => {
  server?.kill();
  await browser?.close();
});

async function reportAfter(button, edit = (source) => source) {
  const page = await browser.newPage();
  await page.goto(url);
  await page.fill('#source', edit(await page.inputValue('#source')));
  await page.click(button);
  await page.waitForSelector(`${button}:enabled`, { timeout: 0 });
  const report = await page.textContent('#report');
  await page.close();
  return report;
}

test('the WGSL kernel passes', async () => {
  expect(await reportAfter('#check-wgsl')).toMatch(/^[1-9]\d+ passed, 0 failed/m);
});

test.each([
  ['blocks + blocks % 2', 'blocks', 'unpadded zero points'],
  ['4 * (index % 8)', '4 * ((index % 8) ^ 1)', 'swapped nibbles'],
  ['total = bias[n]', 'total = 0 * bias[n]', 'dropped bias'],
])('with %s changed to %s, the cause is %s', async (right, wrong, cause) => {
  const report = await reportAfter('#check-wgsl', (source) => source.replace(right, wrong));
  expect(report).toContain(`likely cause: ${cause}`);
});

test("onnxruntime-web's WebGPU kernels refuse a few forms, and return no wrong number", async () => {
  const report = await reportAfter('#check-onnxruntime');
  const refused = [...report.matchAll(/FAIL (\w+)\n {2}error: .*\n {2}smallest failing shape: .* (\S+)/g)];
  expect(refused.map(([, op, feature]) => `${op} ${feature}`).sort(), report).toEqual([
    'gather zeroPoints=packed',
    'matmul groupIndex',
    'matmul zeroPoints=float',
  ]);
  expect(report).not.toContain('likely cause');
  expect(Number(/^(\d+) passed/m.exec(report)[1])).toBeGreaterThan(150);
});
