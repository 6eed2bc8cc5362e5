import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readJsonFile, readTextFile } from '../../src/cli/text-file.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';
import { load, temporaryFolder } from '../llm/helpers.js';

const crlf = (text) => text.replaceAll('\n', '\r\n');
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const WAYS_TO_SAVE = [
  ['CRLF', (text) => Buffer.from(crlf(text))],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['a byte order mark', (text) => Buffer.from(`\uFEFF${text}`)],
  ["PowerShell's UTF-16", (text) => utf16(crlf(text))],
  ['big-endian UTF-16', (text) => utf16(text).swap16()],
];

function saved(bytes) {
  const path = join(temporaryFolder(), 'saved');
  writeFileSync(path, bytes);
  return path;
}

describe.each(WAYS_TO_SAVE)('a file saved with %s', (_, save) => {
  it('is the same text or JSON', () => {
    const text = 'Café 😀\n\n\uFFFD 日本\n';
    expect(readTextFile(saved(save(text)), 'text')).toBe(text);
    expect(readJsonFile(saved(save('{\n"é": "a\\r\\n"\n}\n')), 'recipe', (value) => value)).toEqual({ é: 'a\r\n' });
  });

  it("is the same config, tokenizer or template of a model's folder", async () => {
    const files = {
      ...hubFiles(tinyModel()),
      'chat_template.jinja': '{% for m in messages %}\n{{ m.content }}\n{% endfor %}\n',
    };
    for (const name of Object.keys(files).filter((name) => /\.(json|jinja)$/.test(name)))
      files[name] = save(files[name]);
    const model = await load(asFiles(files));
    expect(model.decode(model.encodeChat([{ role: 'user', content: 'é' }]))).toBe('é\n');
  });
});

it.each([
  ['Windows-1252', Buffer.from('Café au lait', 'latin1'), /not valid Unicode text; save it as UTF-8/],
  ['UTF-16 with no mark', Buffer.from('plain', 'utf16le'), /NUL characters.*byte order mark/],
  ['only a mark', utf16('\r\n'), /it is empty/],
])('refuses %s, and names the file', (_, bytes, message) => {
  const path = saved(bytes);
  expect(() => readTextFile(path, 'text')).toThrow(message);
  expect(() => readTextFile(path, 'text')).toThrow(`cannot use the text ${path}`);
});
