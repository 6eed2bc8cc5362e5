// The turns on the screen. Those that are not greyed out are exactly what the model is given.
import { element, find } from '../dom.js';
import { StoredList } from '../storage.js';
import type { Turn } from './context.js';
import { replyHtml } from './markdown.js';

interface StoredTurn extends Turn {
  isMarkdown: boolean;
  footnote: string;
  isForgotten: boolean;
}

/** For as long as the tab is open. */
const stored = new StoredList<StoredTurn>(
  'nibblekit-chat-turns',
  (turn) => {
    if (typeof turn.prompt !== 'string' || typeof turn.reply !== 'string') throw new TypeError('it is not a turn');
    return turn;
  },
  'sessionStorage',
);

const NEAR_END_PIXELS = 40;

const view = find('#transcript');
/** The turns that have ended, oldest first. */
let turns: ShownTurn[] = [];
/** The one that is being written, if any. */
let open: ShownTurn | undefined;
/** False while the reader has scrolled back, so that new text does not pull them away. */
let follows = true;
let followedTo = 0;

function follow(): void {
  if (!follows) return;
  view.scrollTop = view.scrollHeight;
  followedTo = view.scrollTop;
}

view.onscroll = () => {
  // The event of our own scroll comes late, when more text may have arrived.
  if (view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END_PIXELS) follows = true;
  else if (view.scrollTop < followedTo) follows = false;
};
// A phone's keyboard, a longer message and a status line all take height from the view.
new ResizeObserver(follow).observe(view);

export class ShownTurn implements Turn {
  reply = '';
  private readonly node: HTMLElement;
  private readonly answer = element('div', { className: 'reply' });
  private readonly footnote = element('p', { className: 'note' });
  private readonly copy = element('button', { type: 'button', hidden: true, title: 'Copy the raw text' }, 'Copy');

  constructor(
    readonly prompt: string,
    private readonly isMarkdown: boolean,
  ) {
    this.answer.classList.toggle('plain', !isMarkdown);
    this.copy.onclick = () => this.copyReply();
    this.copy.onblur = () => (this.copy.textContent = 'Copy');
    const question = element('p', { className: 'prompt' }, prompt);
    const ending = element('div', { className: 'ending' }, this.footnote, this.copy);
    this.node = element('article', { className: 'turn', ariaBusy: 'true' }, question, this.answer, ending);
    view.append(this.node);
    follows = true;
    follow();
  }

  get isForgotten(): boolean {
    return this.node.classList.contains('forgotten');
  }

  append(text: string): void {
    this.reply += text;
    if (this.isMarkdown) this.answer.innerHTML = replyHtml(this.reply);
    else this.answer.append(text);
    follow();
  }

  /** Makes the turn part of the context. */
  keep(footnote: string): void {
    this.footnote.textContent = footnote;
    this.copy.hidden = false;
    this.node.ariaBusy = 'false';
    turns.push(this);
    follow();
  }

  forget(): void {
    this.node.classList.add('forgotten');
  }

  remove(): void {
    this.node.remove();
  }

  toStored(): StoredTurn {
    const { prompt, reply, isMarkdown, isForgotten } = this;
    return { prompt, reply, isMarkdown, isForgotten, footnote: this.footnote.textContent || 'Stopped.' };
  }

  private async copyReply(): Promise<void> {
    try {
      await navigator.clipboard.writeText(this.reply);
      this.copy.textContent = 'Copied';
    } catch {
      // A page on plain http has no clipboard, so the raw text is selected for the reader to copy.
      this.answer.replaceChildren(element('p', { className: 'plain' }, this.reply));
      getSelection()!.selectAllChildren(this.answer);
      this.copy.textContent = 'Selected';
    }
  }
}

export const beginTurn = (prompt: string, isMarkdown: boolean): ShownTurn => (open = new ShownTurn(prompt, isMarkdown));

export const hasTurns = (): boolean => turns.length > 0;

const remembered = (): ShownTurn[] => turns.filter(({ isForgotten }) => !isForgotten);

export const rememberedTurns = (): Turn[] => remembered().map(({ prompt, reply }) => ({ prompt, reply }));

export function forgetOldest(count: number): void {
  for (const turn of remembered().slice(0, count)) turn.forget();
}

export function clearTranscript(): void {
  [turns, open] = [[], undefined];
  view.replaceChildren();
  storeTranscript();
}

/** With as much of an unfinished reply as there is. */
export function storeTranscript(): void {
  stored.write([...new Set(open?.reply ? [...turns, open] : turns)].map((turn) => turn.toStored()));
}

export function restoreTranscript(): void {
  for (const { prompt, reply, isMarkdown, footnote, isForgotten } of stored.read()) {
    const turn = new ShownTurn(prompt, isMarkdown);
    turn.append(reply);
    turn.keep(footnote);
    if (isForgotten) turn.forget();
  }
}
