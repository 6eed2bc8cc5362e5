import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replyHtml } from '../../src/pages/chat/markdown.ts';

const ESCAPES = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
const shown = (reply) =>
  replyHtml(reply)
    .replace(/<[^>]*>/g, '')
    .replace(/&\w+;/g, (escape) => ESCAPES[escape]);
const withoutSpace = (text) => text.replace(/\s/g, '');

test.each([
  '2*3*4 = 12',
  'x**2 + y**2',
  '(a+b)*(c+d)*(e)',
  '2 * 3 * 4',
  'f(*args, **kwargs) and g(*a)',
  'rm *.js src/*.*',
  'def __init__(self, _a_):',
  String.raw`\(x\) and \[y\] in C:\*\_`,
  '&lt; is &#60;',
  '~~5 or ~~6~~',
  '> 5',
  '- 5\n+ 3',
  '12.',
  '3. a\n7) b\n1. c',
  'a\n===\nb\n\n---',
  '[a](b) ![c](d) <http://e>\n\n[f]: g',
  '| a | b |\n|---|---|\n| |x| | lost |',
])('%j is shown whole', (reply) => expect(withoutSpace(shown(reply))).toBe(withoutSpace(reply)));

test.each([
  ['**Note:** a *b*, ***c***.', '<strong>Note:</strong> a <em>b</em>, <em><strong>c</strong></em>.'],
  ['**2*3*4**', '<strong>2*3*4</strong>'],
  ['## a `b*`', '<h2>a <code>b*</code></h2>'],
  ['```print(1)\n<b>\n```', '<pre><small>print(1)</small><code>&lt;b&gt;\n</code></pre>'],
  ['| a |\n|:-:|\n| b |', '>b</td>'],
  ['1. a\n   - b', '<span class="marker">- </span><div>b</div>'],
])('%j is Markdown', (reply, html) => expect(replyHtml(reply)).toContain(html));

test('no reply loses a letter or digit, or makes a tag of its own', () => {
  const part = fc.constantFrom(...'a1 \n*_`|#-+.)\\<>[]&', '```', '\n|-|\n', '<img>', '1. ', '\n\n');
  for (const parts of fc.sample(fc.array(part, { maxLength: 30, size: 'max' }), { seed: 1, numRuns: 1000 })) {
    const reply = parts.join('');
    expect(shown(reply).replace(/\W/g, '')).toBe(reply.replace(/\W/g, ''));
    expect(replyHtml(reply)).not.toMatch(/<(img|a)\b/);
  }
});
