import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createKernels } from 'nibblekit';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadGpt2 } from '../../examples/gpt2/gpt2.js';
import { createSampler, loadTokenizer, readModel } from '../../src/llm/index.js';
import { ROOT } from '../support/examples.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { asFiles, hubFiles, tinyModel, TOKENS, writeFiles } from '../support/models.js';
import { gpt2Logits, tinyGpt2 } from './gpt2-oracle.js';
import { blobOf, folderOf, load, nk, relativeError, serve, someIds, temporaryFolder, tokensOf } from './helpers.js';

const TEXT = 'on the café<|im_end|>';
const MESSAGES = [{ role: 'user', content: TEXT }];

describe('loadTokenizer', () => {
  const { 'tokenizer.json': json, 'tokenizer_config.json': settings } = hubFiles(tinyModel());
  const files = { 'tokenizer.json': json, 'tokenizer_config.json': settings };

  it.each([
    ['a folder with no model', () => writeFiles(temporaryFolder(), files)],
    ['the path of tokenizer.json', () => join(writeFiles(temporaryFolder(), files), 'tokenizer.json')],
    ['Files', () => asFiles(files)],
    ['a URL', async () => (await serve(files)).url],
    ['a model of an unknown architecture', () => folderOf(tinyGpt2())],
    ['a GGUF Blob', () => blobOf(ggufContents(tinyModel()))],
  ])("gives a model's ids and text from %s", async (_, source) => {
    const [tokenizer, model] = [await loadTokenizer(await source()), await load(folderOf())];
    expect(tokenizer.encode(TEXT)).toEqual(model.encode(TEXT));
    expect(tokenizer.encodeChat(MESSAGES)).toEqual(model.encodeChat(MESSAGES));
    expect(tokenizer.decode(model.encode(TEXT))).toBe(TEXT);
    expect([tokenizer.hasChatTemplate, tokenizer.isSpecialToken(TOKENS.length - 1)]).toEqual([true, true]);
    expect(() => tokenizer.decode([TOKENS.length])).toThrow(/ids\[0\] must be an integer from 0 to 263/);
  });

  it('fetches only the header of a GGUF file', async () => {
    const bytes = ggufBytes(ggufContents(tinyModel({ intermediate_size: 8192 })));
    const { url, requests } = await serve({ 'm.gguf': bytes });
    expect((await loadTokenizer(`${url}/m.gguf`)).encode('he')).toEqual([TOKENS.indexOf('he')]);
    expect(requests.reduce((sum, request) => sum + request.bytes, 0)).toBeLessThan(bytes.length / 2);
  });

  it('decodes the rows by which an embedding is padded as nothing', async () => {
    expect((await loadTokenizer(folderOf(tinyModel({ vocab_size: 300 })))).decode([97, 299])).toBe('a');
  });

  it('says why there is none', async () => {
    await expect(loadTokenizer(folderOf(tinyModel(), { tokenizer: false }))).rejects.toThrow(/no tokenizer.json/);
    await expect(loadTokenizer(folderOf(), { quantize: {} })).rejects.toThrow(/unknown key quantize/);
  });
});

describe('readModel', () => {
  const model = tinyModel();

  it.each(['F32', 'BF16'])('reads every tensor of shards in %s, also all at once', async (dtype) => {
    const { url } = await serve(hubFiles(model, { dtype, shards: 2 }));
    const entryOf = async (tensor) => [tensor.name, { shape: tensor.shape, values: await tensor.floats() }];
    const got = await readModel(url, async ({ format, config, tensors }) => ({
      format,
      config,
      tensors: Object.fromEntries(await Promise.all([...tensors.values()].map(entryOf))),
    }));
    expect(got).toEqual({ format: 'safetensors', ...model });
  });

  it('gives the rows of a GGUF file as pack takes them', async () => {
    const contents = ggufContents(model, 'Q8_0');
    await readModel(blobOf(contents), async ({ format, config, tensors }) => {
      const tensor = tensors.get('blk.1.ffn_up.weight');
      expect([format, config['llama.block_count']]).toEqual(['gguf', 2]);
      expect(tensor).toMatchObject({ type: 'Q8_0', shape: [96, 64], rows: 96, cols: 64 });
      const floats = await tensor.floats(5, 2);
      const data = contents.tensors[tensor.name].bytes.subarray(5 * 68, 7 * 68);
      expect(floats).toEqual(nk.dequantizeBlocks({ rows: 2, cols: 64, ggmlType: 'Q8_0', data }));
      expect(nk.gather(nk.pack(await tensor.read()), [5, 6])).toEqual(floats);
      await expect(tensor.read(95, 2)).rejects.toThrow(/rows must be an integer from 0 to 1, got 2/);
    });
  });

  it('refuses a late read, a cancelled one, and wrong arguments', async () => {
    const [late] = await readModel(folderOf(), ({ tensors }) => tensors.values());
    await expect(late.read()).rejects.toThrow(/must be read before the function given to readModel ends/);
    const controller = new AbortController();
    const cancel = ({ tensors }) => (controller.abort(), tensors.get(late.name).read());
    await expect(readModel(folderOf(), cancel, { signal: controller.signal })).rejects.toThrow(/aborted/);
    await expect(readModel(folderOf(), {})).rejects.toThrow(/use must be a function/);
    await expect(readModel(folderOf(), cancel, { kernels: createKernels })).rejects.toThrow(/kernels must be/);
  });
});

describe('createSampler', () => {
  it.each([
    {},
    { temperature: 1, topK: 9, topP: 0.9, seed: 4 },
    { temperature: 2, minP: 0.3, temperatureLast: true, repetitionPenalty: 1.4, repetitionWindow: 3, seed: 5 },
  ])('picks what generate picks with %o', async (options) => {
    const model = await load(folderOf());
    const [sampler, session, tokens] = [createSampler(nk, options), model.session(), [1]];
    while (tokens.length <= 20) {
      const logits = await session.forward(tokens.slice(-1));
      const given = tokens.length % 2 ? logits.slice() : nk.tensor(logits);
      tokens.push(sampler.pick(given, tokens));
      expect(given.data ?? given).toEqual(logits);
    }
    expect(tokens.slice(1)).toEqual(await tokensOf(model.session(), [1], { ...options, maxTokens: 20 }));
  });

  it.each([
    [/unknown key maxTokens/, { maxTokens: 1 }],
    [/topP must be/, { topP: 2 }],
    [/logits must be a Float32Array or a Tensor of f32/, {}, [1, 2]],
    [/the caller of pick left NaN as the logit of token 1/, {}, Float32Array.of(1, NaN)],
    [/the caller of pick ruled out every token/, {}, Float32Array.of(-Infinity)],
    [/the caller of pick ruled out every token/, {}, Float32Array.of()],
    [/tokensSoFar must be an array of token ids/, { repetitionPenalty: 2 }, Float32Array.of(1)],
  ])('refuses: %s', (message, options, logits) => {
    expect(() => createSampler(nk, options).pick(logits)).toThrow(message);
  });
});

describe('the GPT-2 example', () => {
  const model = tinyGpt2();

  it.each([
    [undefined, 1e-5],
    [8, 0.03],
  ])('gives the logits of a float64 GPT-2 (bits: %s)', async (bits, tolerance) => {
    const kernels = await createKernels();
    onTestFinished(() => kernels.dispose());
    const { next } = await loadGpt2(kernels, folderOf(model), { bits });
    const logits = someIds(9).flatMap((id) => [...next(id)]);
    expect(relativeError(logits, gpt2Logits(model, someIds(9)))).toBeLessThan(tolerance);
  });

  it('continues a prompt from the command line', async () => {
    const folder = writeFiles(temporaryFolder(), hubFiles(model));
    const { stdout } = await promisify(execFile)(process.execPath, ['examples/gpt2/generate.js', 'on the', folder], {
      cwd: ROOT,
    });
    expect(stdout).toMatch(/^on the[^]{10}/);
  });
});
