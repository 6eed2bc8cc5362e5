// The added and special tokens that a folder declares outside tokenizer.json.
import type { Json } from '../files/sniff.js';
import type { AddedToken, Definition } from './vocabulary.js';

/** A token is declared as its text, or as an object that holds it. */
type Declared = Omit<AddedToken, 'id'>;

/** In the order in which new ones get their ids. */
const STANDARD_NAMES = ['bos', 'eos', 'unk', 'sep', 'pad', 'cls', 'mask'].map((kind) => `${kind}_token`);

function declared(token: unknown): Declared | undefined {
  const object = (typeof token === 'string' ? { content: token } : token) as Declared | null | undefined;
  return typeof object?.content === 'string' ? object : undefined;
}

/** Every key that ends in `_token` names one, and so does each key of `extra_special_tokens` if that is no list. */
export function namedTokens(settings: Json): Map<string, Declared> {
  const { extra_special_tokens: extra, model_specific_special_tokens: specific } = settings;
  const entries = [
    ...STANDARD_NAMES.map((name) => [name, settings[name]] as const),
    ...Object.entries(settings).filter(([key]) => key.endsWith('_token')),
    ...[specific, extra].flatMap((group) => (group && !Array.isArray(group) ? Object.entries(group) : [])),
  ];
  return new Map(entries.flatMap(([key, token]) => (declared(token) ? [[key, declared(token)!]] : [])));
}

/** A token keeps the id that the vocabulary has for it, and one that is new gets the next. */
export function allAddedTokens({ model, added_tokens: inFile = [] }: Definition, settings: Json): AddedToken[] {
  const vocab = model.vocab as Record<string, number> | [string, number][];
  const added = new Map(inFile.map((token) => [token.content, token]));
  let nextId: number | undefined;
  const idOf = (content: string): number => {
    const inModel = Array.isArray(vocab)
      ? vocab.findIndex(([text]) => text === content)
      : Object.hasOwn(vocab, content)
        ? vocab[content]
        : -1;
    if (inModel >= 0) return inModel;
    nextId ??= inFile.reduce((next, { id }) => Math.max(next, id + 1), Object.keys(vocab).length);
    return nextId++;
  };
  const add = (token: Declared) =>
    added.set(token.content, { ...token, id: added.get(token.content)?.id ?? idOf(token.content) });

  const named = [...namedTokens(settings).values()];
  const isNamed = ({ content }: Declared) => named.some((token) => token.content === content);
  // The keys are ids, so they come in ascending order.
  for (const token of Object.values((settings.added_tokens_decoder ?? {}) as Json).flatMap(
    (token) => declared(token) ?? [],
  )) {
    add({ normalized: !token.special, ...token, special: token.special || isNamed(token) });
  }
  const extra = [settings.extra_special_tokens, settings.additional_special_tokens].find(
    (list) => Array.isArray(list) && list.length > 0,
  );
  for (const token of [...named, ...((extra ?? []) as unknown[]).flatMap((token) => declared(token) ?? [])]) {
    if (!added.has(token.content)) add({ ...token, special: true });
  }
  return [...added.values()];
}
