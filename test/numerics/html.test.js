import { expect, test } from 'vitest';
import { reportHtml } from '../../src/numerics/report/html/page.ts';
import { reportMarkdown, reportText } from '../../src/numerics/report/tables.ts';

const measured = (name, meanKL, more) => ({ name, meanKL, top1Agreement: 0.9, perplexity: 5, bytes: 1e6, ...more });
const matrix = (group, layer, meanKL) =>
  measured(layer === undefined ? group : `layers.${layer}.${group}`, meanKL, { group, layer });
const headroom = (largest, largestResidual) => [
  { layer: 0, largest, operation: 'attention scores', headroom: 65504 / largest, largestResidual },
  { largest: 20, operation: 'lm_head', headroom: 3275, largestResidual: 1 },
];

const reportOf = (parts) => ({
  model: 'a<b>',
  tokens: 16,
  quantization: { bits: 4, blockSize: 32, symmetric: false, activations: 'f32' },
  float: measured('float', 0),
  ...parts,
});
const pageOf = (parts) => reportHtml(reportOf(parts));
const findingsIn = (page) => /<ul id="findings">([^]*?)<\/ul>/.exec(page)[1];
/** For each chart, the count of points above its limit. */
const pointsOver = (page) => page.match(/<svg[^]*?<\/svg>/g).map((svg) => svg.split('<circle class="over"').length - 1);

test('attention scores above 256 are not shown as an overflow', () => {
  const page = pageOf({ half: [measured('mean-square norm', 1e-5)], headroom: headroom(408, 10) });
  expect(findingsIn(page)).toMatch(/nothing overflows.* 408 at layer 0 attention scores, fits a half/);
  expect(pointsOver(page)).toEqual([0, 0]);
});

test('a residual whose square overflows is over the line, and the findings say which norm fails', () => {
  const overflow = { layer: 1, operation: 'attention_norm squares' };
  const half = [measured('f32 norm', 1e-5), measured('mean-square norm', undefined, { overflow, nonFinite: overflow })];
  const page = pageOf({ half, headroom: headroom(900, 814) });
  expect(findingsIn(page)).toMatch(
    /mean-square norm, the model gives NaN.* layer 1 .* With the f32 norm, nothing overflows/,
  );
  expect(pointsOver(page)).toEqual([0, 1]);
});

test('the heat map has the head, marks the worst matrix, and agrees with its key', () => {
  const byLayer = [
    matrix('lm_head', undefined, 0.088),
    matrix('v', 0, 0.002),
    matrix('q', 1, 0),
    matrix('embedding', undefined, 3e-4),
  ];
  const page = pageOf({ byLayer });
  expect(findingsIn(page)).toContain('loses most is lm_head (KL 0.0880), then layers.0.v');
  const keyOf = (name) => {
    const [, shade] = new RegExp(`<td class="(shade\\d)[^>]* title="${name}"`).exec(page);
    return new RegExp(`<li class="${shade}">(.*?)</li>`).exec(page)[1];
  };
  expect(byLayer.map(({ name }) => keyOf(name))).toEqual(['≥ 3e-2', '≥ 1e-3', '&#60; 3e-4', '≥ 3e-4']);
  expect(page.match(/class="shade\d worst"[^>]*>[^<]*/g)).toEqual([expect.stringContaining('lm_head: 8.8e-2')]);
});

test("a scored file and a recipe have their findings, and the file's matrices a heat map", () => {
  const page = pageOf({
    files: [measured('<q>.gguf', 0.3, { byLayer: [{ ...matrix('w2', 3, 0.1), type: 'Q4_0' }] })],
    recipe: { comparison: [measured('float', 0), measured('recipe', 0.2)], summary: 'The mix lost.' },
  });
  expect(findingsIn(page)).toMatch(/q&#62;.gguf.* mean KL of 0.300.* loses most is layers.3.w2/);
  expect(findingsIn(page)).toMatch(/the recipe .* mean KL of 0.200.* The mix lost\./);
  expect(page).toMatch(/class="shade5 worst"[^>]* title="layers.3.w2"/);
});

test('a tied embedding that makes the model larger is explained, in every form that has sentences', () => {
  const byGroup = [{ ...matrix('embedding', undefined, 0.01), bytes: 2e6 }];
  for (const write of [reportHtml, reportText, reportMarkdown]) {
    const explains = (parts) => /one tied matrix.* so MB grows/.test(write(reportOf(parts)));
    expect(explains({ tiedEmbeddings: true, byGroup })).toBe(true);
    expect(explains({ tiedEmbeddings: false, byGroup })).toBe(false);
    expect(explains({ tiedEmbeddings: true, byGroup: [matrix('v', undefined, 0.01)] })).toBe(false);
  }
});

test('the findings come first, the terms are explained, and names stay text', () => {
  const page = pageOf({});
  expect(page.match(/(?<=<h2[^>]*>)[^<]+/g)).toEqual(['Findings', 'The float model', 'Terms']);
  expect(page).toContain('<dt>Mean KL</dt>');
  expect(page).not.toContain('<b>');
});
