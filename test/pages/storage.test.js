import { afterEach, expect, test, vi } from 'vitest';
import { StoredList } from '../../src/pages/storage.ts';

afterEach(() => vi.unstubAllGlobals());

function listOver(text) {
  const storage = { text, getItem: () => storage.text, setItem: (_, next) => (storage.text = next) };
  vi.stubGlobal('localStorage', storage);
  return [new StoredList('key', (item) => item.toUpperCase()), storage];
}

test('a bad item costs no other, and is not erased', () => {
  const [list, storage] = listOver('{"version":1,"items":["a",null,"b"]}');
  expect([list.read(), list.unreadable]).toEqual([['A', 'B'], [null]]);
  expect([list.write(['c']), storage.text]).toEqual([true, '{"version":1,"items":[null,"c"]}']);
});

test("a later release's list is left as it is", () => {
  const text = '{"version":2,"items":["a"]}';
  const [, storage] = listOver(text);
  const list = new StoredList('key', ({ name }) => name.trim());
  expect([list.read(), list.write([]), storage.text]).toEqual([[], false, text]);
});

test('text that is cut off is kept beside new items', () => {
  const [, storage] = listOver('{"version":1,"ite');
  const list = new StoredList('key', ({ name }) => ({ name: name.trim() }));
  expect([list.read(), list.write([{ name: 'a' }]), list.read()]).toEqual([[], true, [{ name: 'a' }]]);
  expect(JSON.parse(storage.text).items[0]).toBe('{"version":1,"ite');
});

test('a storage that is forbidden is empty', () => {
  vi.stubGlobal('localStorage', undefined);
  const list = new StoredList('key', String);
  expect([list.read(), list.unreadable, list.write(['a'])]).toEqual([[], [], false]);
});
