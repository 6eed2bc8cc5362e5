import { describe, expect, it } from 'vitest';
import { load, serve } from '../llm/helpers.js';
import { drop, expectVersion, GGUF, MIB, NEW, OLD, refuse, sendPart, setUp } from './helpers.js';

const FILE = `owner/name/${GGUF}`;
const HTML = { 'Content-Type': 'text/html' };

describe.each([true, false])('with cache: %s', (cache) => {
  it('survives a 429, a 503, a dropped connection and a stall, and goes on from where it was', async () => {
    const { hub, open, notes } = await setUp();
    const faults = [
      (request) => refuse(request, 429, { 'Retry-After': '0.05' }),
      (request) => drop(request, 5000),
      (request) => sendPart(request, 5000),
      undefined,
      (request) => refuse(request, 503),
    ];
    hub.fault = (request) => request.path === GGUF && faults[request.count]?.(request);
    await expectVersion(open(FILE, { cache, stallTimeout: 400 }), OLD);
    expect(notes.join('\n')).toMatch(/429; trying again in 1 s[^]*could not download[^]*stalled[^]*503/);
    const starts = hub.requests.filter(({ path }) => path === GGUF).map(({ first }) => first);
    expect(starts.slice(0, 4).map((start) => Math.round(start / 5000))).toEqual([0, 0, 1, 2]);
  });

  it('stays at one commit while the branch moves', async () => {
    const { hub, open } = await setUp();
    hub.fault = ({ path, count }) => void (path === 'model.safetensors' && count === 0 && hub.publish(NEW.files));
    await expectVersion(open('owner/name', { cache }), OLD);
  });

  it.each([true, false])('starts again when a file with no commit changes (ETags: %s)', async (etags) => {
    const { hub, open, notes } = await setUp(OLD.files, { api: false, etags });
    hub.fault = ({ path, count }) => void (path === GGUF && count === 0 && hub.publish(NEW.files));
    await expectVersion(open(FILE, { cache }), NEW);
    expect(notes).toEqual([expect.stringMatching(/changed on its server/)]);
  });

  it.each([true, false])('completes a cut-off body that has no length (ranges: %s)', async (ranges) => {
    const template = 'a template that would still render if it were cut short'.repeat(2);
    const files = { ...OLD.files, 'chat_template.jinja': template };
    const { hub, open } = await setUp(files, { api: false, ranges });
    hub.fault = ({ count, answer }) => {
      delete answer.headers['Content-Length'];
      if (answer.status >= 300 || count > 0) return;
      Object.assign(answer, { status: 200, headers: {}, body: answer.body.subarray(0, answer.body.length * 0.7) });
    };
    const model = await open('owner/name', { cache });
    await expectVersion(model, OLD);
    expect(model.decode(model.encodeChat([{ role: 'user', content: 'a' }]))).toBe(template);
  });
});

describe('a wrong range', () => {
  it.each([
    [
      'that starts late',
      ({ answer, first }) => (answer.headers['Content-Range'] = `bytes ${first + 9}-${first + 99}/*`),
      'server',
    ],
    [
      'with other bytes than it says',
      ({ answer }) => (answer.body = OLD.gguf.subarray(0, answer.body.length)),
      'changed',
    ],
    ['of a file of another size', ({ answer }) => (answer.headers['Content-Range'] += '0'), 'changed'],
    ['that is a page', (request) => refuse(request, 200, HTML, '<h1>Sign in</h1>'), 'web-page'],
    ['that is empty', (request) => refuse(request, 206, {}, ''), 'unreachable'],
  ])('is refused: one %s', async (_, fault, code) => {
    const { hub, open } = await setUp();
    hub.fault = (request) => request.first > 0 && fault(request);
    await expect(open(FILE, { retries: 0 })).rejects.toMatchObject({ code });
    hub.fault = undefined;
    await expectVersion(open(FILE), OLD);
  });

  it('is used where it starts early and says so', async () => {
    const { hub, open } = await setUp();
    const whole = { 'Content-Range': `bytes 0-${OLD.gguf.length - 1}/${OLD.gguf.length}` };
    hub.fault = (request) => request.first > 0 && refuse(request, 206, whole, OLD.gguf);
    await expectVersion(open(FILE), OLD);
  });
});

describe('a failure that lasts', () => {
  it.each([
    ['stalled', /stalled: no data came/, () => true],
    ['server', /HTTP 503/, (request) => refuse(request, 503)],
    ['server', /wait of 60 minutes/, (request) => refuse(request, 429, { 'Retry-After': '3600' })],
    ['server', /wait of 10 minutes/, (request) => refuse(request, 429, { RateLimit: '"api";r=0;t=600' })],
    ['unreachable', /could not download/, ({ response }) => Boolean(response.destroy())],
    ['web-page', /HTML page/, (request) => refuse(request, 200, HTML, '\n<!DOCTYPE html>')],
    ['missing', /HTTP 404/, (request) => refuse(request, 404)],
  ])('has the code %s: %s', async (code, message, fault) => {
    const { hub, open } = await setUp();
    hub.fault = fault;
    const loading = open(FILE, { retries: 0, ...(code === 'stalled' && { stallTimeout: 20 }) });
    await expect(loading).rejects.toMatchObject({ name: 'SourceError', code, message: expect.stringMatching(message) });
  });

  it('can be cancelled while it waits to try again', async () => {
    const { hub, open } = await setUp();
    const controller = new AbortController();
    hub.fault = (request) => refuse(request, 429, { 'Retry-After': '200' });
    await expect(open(FILE, { signal: controller.signal, onNote: () => controller.abort('enough') })).rejects.toBe(
      'enough',
    );
  });

  it.each(['example.com/m.gguf', 'huggingface.co/owner/name', 'localhost:8080/m.gguf', '127.0.0.1/f/'])(
    'names the missing scheme of %s, with no request',
    (source) => expect(load(source, { fetch: expect.unreachable })).rejects.toMatchObject({ code: 'no-scheme' }),
  );
});

describe('a folder at a plain URL', () => {
  const answers = [
    ['denied', (_, response) => response.writeHead(403).end()],
    ['web-page', (_, response) => response.end('<!doctype html>')],
  ];

  it.each(answers)('loads from a server whose answer for any absent file is %s', async (_, absent) => {
    const { url } = await serve(new Proxy(OLD.files, { get: (files, path) => files[path] ?? absent }));
    await expectVersion(load(`${url}/`), OLD);
  });

  it.each(answers)('fails where one file alone is %s', async (code, answer) => {
    const { url } = await serve({ ...OLD.files, 'tokenizer_config.json': answer });
    await expect(load(`${url}/`)).rejects.toMatchObject({ code, file: `${url}/tokenizer_config.json` });
  });
});

describe('the fetch option', () => {
  it('makes every request, and progress counts the bytes', async () => {
    const { hub, open } = await setUp();
    const [asked, progress] = [[], []];
    await open(FILE, {
      fetch: (url, init) => (asked.push(url), fetch(url, init)),
      onDownload: (p) => progress.push(p),
    });
    expect(asked.length).toBe(hub.requests.length);
    expect(progress[0].loaded).toBeLessThanOrEqual(MIB);
    expect(progress.at(-1)).toEqual({ name: GGUF, loaded: OLD.gguf.length, total: OLD.gguf.length });
  });

  it.each([{ fetch: 1 }, { cache: {} }, { retries: -1 }, { stallTimeout: 0 }, { onNote: 'a' }])(
    'refuses %j',
    (options) => expect(load(new Blob([]), options)).rejects.toThrow(`${Object.keys(options)[0]} must be`),
  );
});
