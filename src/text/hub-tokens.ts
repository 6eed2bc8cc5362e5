// The added and special tokens that a folder declares outside tokenizer.json.
import type { Json } from '../sources/sniff.js';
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

const allDeclared = (tokens: unknown[]): Declared[] => tokens.flatMap((token) => declared(token) ?? []);

/** In the order of their ids. Those of added_tokens.json only add to `known`, where the others may change it. */
function listedTokens(settings: Json, known: ReadonlyMap<string, unknown>, special: Declared[]): Declared[] {
  if (settings.added_tokens_decoder) return allDeclared(Object.values(settings.added_tokens_decoder));
  return Object.entries((settings.added_ids ?? {}) as Record<string, number>)
    .filter(([content]) => !known.has(content))
    .sort(([, a], [, b]) => a - b)
    .map(([content]) => ({ content, special: special.some((token) => token.content === content) }));
}

/** -1 if the model does not have it. */
function idInModel({ model }: Definition, content: string): number {
  const vocab = model.vocab as Record<string, number> | [string, number][];
  if (Array.isArray(vocab)) return vocab.findIndex(([text]) => text === content);
  return Object.hasOwn(vocab, content) ? vocab[content] : -1;
}

/** A token keeps the id that the vocabulary has for it, and one that is new gets the next. */
export function allAddedTokens(definition: Definition, settings: Json): AddedToken[] {
  const added = new Map(definition.added_tokens?.map((token) => [token.content, token]));
  let nextId: number | undefined;
  function add(token: Declared): void {
    let id = added.get(token.content)?.id ?? idInModel(definition, token.content);
    if (id < 0) {
      const modelSize = () => Object.keys(definition.model.vocab as object).length;
      nextId ??= [...added.values()].reduce((next, { id }) => Math.max(next, id + 1), modelSize());
      id = nextId++;
    }
    added.set(token.content, { ...token, id });
  }

  const named = [...namedTokens(settings).values()];
  const lists = [settings.extra_special_tokens, settings.additional_special_tokens].filter(Array.isArray);
  const special = [...named, ...allDeclared(lists.find(({ length }) => length > 0) ?? [])];
  for (const token of listedTokens(settings, added, special)) {
    const isNamed = named.some(({ content }) => content === token.content);
    add({ normalized: !token.special, ...token, special: token.special || isNamed });
  }
  for (const token of special) if (!added.has(token.content)) add({ ...token, special: true });
  return [...added.values()];
}
