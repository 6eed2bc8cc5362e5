// The list of models to choose from: those whose downloads this browser has kept, and two to start with.
import { deleteCachedModel, listCachedModels } from '../../llm/index.js';
import { element, find } from '../dom.js';
import { nameOf } from './address.js';
import { setStatus } from './status.js';

/** Apache-licensed, ungated, and from their makers' own repositories. */
const STARTERS = [
  { source: 'HuggingFaceTB/SmolLM2-135M-Instruct', about: 'Start here: quick, though often wrong. 271 MB.' },
  { source: 'HuggingFaceTB/SmolLM2-360M-Instruct', about: 'Better answers, more slowly. 726 MB.' },
];

export const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0);

export interface LibraryUser {
  /** The source of the model in use. */
  inUse(): unknown;
  choose(source: string): void;
  /** Before a model is deleted. */
  onRemove(source: string): void;
}

const list = find('#library');

export async function showLibrary(user: LibraryUser): Promise<void> {
  // A browser may forbid the cache, as in a private window.
  const saved = await listCachedModels().catch(() => []);
  const inUse = user.inUse();
  const entries = [
    ...saved.map(({ source, bytes, complete }) => ({
      source,
      about: `${megabytes(bytes)} MB saved in this browser${complete ? '' : ' so far'}.`,
      action: complete ? 'Load' : 'Resume',
    })),
    ...STARTERS.filter((starter) => !saved.some(({ source }) => source === starter.source)).map((starter) => ({
      ...starter,
      action: 'Download',
    })),
  ];
  const items = entries.map(({ source, about, action }, i) => {
    const name = nameOf(source);
    const isInUse = source === inUse;
    const button = (text: string, onclick: () => unknown, className = '') =>
      element('button', { type: 'button', className, ariaLabel: `${text} ${name}`, onclick }, text);
    const remove = async () => {
      user.onRemove(source);
      await deleteCachedModel(source).catch(({ message }: Error) =>
        setStatus('load', `${name} could not be removed: ${message}`, true),
      );
      await showLibrary(user);
    };
    const note = element('p', { className: 'note' }, isInUse ? `In use. ${about}` : about);
    return element(
      'li',
      { ariaCurrent: String(isInUse) },
      element('div', { title: source }, element('strong', {}, name), note),
      ...(i < saved.length ? [button('Remove', remove)] : []),
      button(isInUse ? 'Reload' : action, () => user.choose(source), i === 0 && !inUse ? 'primary' : ''),
    );
  });
  const focused = [...list.children].findIndex((item) => item.contains(document.activeElement));
  list.replaceChildren(...items);
  // The focus stays at its place in the list, but never on a Remove, which a key that is held down would press.
  if (focused >= 0) ((items[focused] ?? items.at(-1)).lastElementChild as HTMLElement).focus();
}
