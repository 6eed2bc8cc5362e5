import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { GGMLFileQuantizationType, GGMLQuantizationType, gguf } from '@huggingface/gguf';
import { expect, test } from 'vitest';
import { openLab } from '../../src/numerics/index.ts';
import { nk, temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';

const CHECK_TEXT = 'the cat sat on the mat, and then it ran';
const WIDE = { hidden_size: 256, intermediate_size: 75, num_hidden_layers: 1, tie_word_embeddings: true };

function workspace(files) {
  const cwd = temporaryFolder();
  writeFiles(cwd, { 'check.txt': CHECK_TEXT, 'text.txt': 'a dog in the sun has a hat on', ...files });
  const env = { ...process.env, NIBBLEKIT_CACHE: temporaryFolder() };
  const usual = [
    '--model',
    'float.gguf',
    '--out',
    'out.gguf',
    '--text',
    'text.txt',
    '--check-text',
    'check.txt',
    '--threads',
    '1',
  ];
  return {
    cwd,
    run: (...flags) => nibblekit(['quantize', ...usual, ...flags], { cwd, env }),
    async header(name = 'out.gguf') {
      const { metadata, tensorInfos } = await gguf(join(cwd, name), { allowLocalFile: true });
      return {
        metadata,
        types: Object.fromEntries(tensorInfos.map(({ name, dtype }) => [name, GGMLQuantizationType[dtype]])),
      };
    },
  };
}

const floatFile = (settings, type) => ({ 'float.gguf': ggufBytes(ggufContents(tinyModel(settings), type)) });

test.each(['F32', 'BF16'])('--type writes from %s a file whose size and KL it tells', async (floatType) => {
  const contents = ggufContents(tinyModel(WIDE), floatType);
  Object.assign(contents.metadata, {
    'general.file_type': 0,
    'split.count': 1,
    'general.tags': ['\ufeffmarked', 'plain'],
  });
  const { cwd, run, header } = workspace({ 'float.gguf': ggufBytes(contents) });
  const { code, stdout, stderr } = await run('--type', 'q4_k');
  expect(code, stderr).toBe(0);

  const [{ metadata, types }, source] = [await header(), await header('float.gguf')];
  expect(types).toMatchObject({
    'token_embd.weight': 'Q6_K',
    'blk.0.attn_q.weight': 'Q4_K',
    'blk.0.attn_output.weight': 'IQ4_NL',
    'blk.0.ffn_down.weight': floatType === 'F32' ? 'F16' : 'BF16',
    'output_norm.weight': 'F32',
  });
  const changed = {
    'general.file_type': GGMLFileQuantizationType.Q4_K_S,
    'general.quantization_version': 2,
    'split.count': undefined,
  };
  expect(metadata).toEqual({ ...source.metadata, ...changed });
  expect(readFileSync(join(cwd, 'out.gguf')).includes('\ufeffmarked')).toBe(true);

  const lab = await openLab(join(cwd, 'float.gguf'), { kernels: nk, text: CHECK_TEXT });
  const { meanKL } = await lab.compare(join(cwd, 'out.gguf'), { by: [] }).finally(() => lab.dispose());
  const [, megabytes, printed] = /Wrote out.gguf: ([\d.]+) MB.* mean KL is (.*)\.\n$/.exec(stdout);
  expect(printed / meanKL).toBeCloseTo(1, 1);
  expect((1e6 * megabytes) / statSync(join(cwd, 'out.gguf')).size).toBeCloseTo(1, 1);
  expect(meanKL).toBeLessThan(0.1);
});

test('--budget bounds the whole file, to the byte, and gives a fused tensor one type', async () => {
  const { cwd, run } = workspace(floatFile({ model_type: 'phi3' }, 'F16'));
  const sizeWith = async (...flags) => {
    const { code, stdout, stderr } = await run(...flags);
    expect(code, stderr).toBe(0);
    return [statSync(join(cwd, 'out.gguf')).size, stdout];
  };
  const [least] = await sizeWith('--type', 'Q4_0', '--pure');
  expect((await run('--budget', `${least - 1}B`)).stderr).toMatch(
    /too small: this model needs at least [\d.]+MB, or 4.5bits/,
  );
  expect((await sizeWith('--budget', `${least}B`))[0]).toBe(least);
  const [size, stdout] = await sizeWith('--budget', `${least + 15000}B`);
  expect([size > least + 10000, size <= least + 15000]).toEqual([true, true]);
  const [, measured, written] = /\nrecipe +(\S+)[^]*mean KL is (.*)\.\n$/.exec(stdout);
  expect(written).toBe(measured);
});

test.each([
  [[], /give a --type, such as IQ4_NL, or a --budget/],
  [['--type', 'Q4_K_M'], /one of llama.cpp's mixes. Give Q4_K, or its size as a --budget/],
  [['--type', 'Q4_0', '--budget', '1MB'], /cannot be used with/],
  [['--type', 'Q4_0', '--model', '.'], /is not a GGUF file.*convert_hf_to_gguf/],
  [['--type', 'Q4_0', '--model', 'q.gguf'], /already quantized \(Q8_0\)/],
  [['--type', 'Q4_0', '--out', './float.gguf'], /this command reads it, as float.gguf/],
  [['--type', 'Q4_0', '--out', 'folder'], /it is a folder/],
  [['--type', 'Q4_0', '--out', 'absent/x.gguf'], /cannot write absent/],
])('refuses %j', async (flags, message) => {
  const { cwd, run } = workspace({
    ...floatFile(),
    ...hubFiles(tinyModel()),
    'q.gguf': ggufBytes(ggufContents(tinyModel(), 'Q8_0')),
  });
  mkdirSync(join(cwd, 'folder'));
  const before = readdirSync(cwd);
  expect(await run(...flags)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  expect(readdirSync(cwd)).toEqual(before);
});
