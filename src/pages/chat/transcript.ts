// The turns on the screen. Those that are not greyed out are exactly what the model is given.
import MarkdownIt from 'markdown-it';
import { element, find } from '../dom.js';
import type { Turn } from './context.js';

/** HTML in a reply is escaped. Links and images are off, so that a model cannot make the page contact anyone. */
const markdown = new MarkdownIt({ html: false, breaks: true }).disable(['link', 'image', 'autolink', 'reference']);

const NEAR_END_PIXELS = 40;

const view = find('#transcript');
/** The turns that the model sees, oldest first. */
let remembered: ShownTurn[] = [];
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
  readonly node: HTMLElement;
  private readonly answer = element('div', { className: 'reply' });
  private readonly footnote = element('p', { className: 'note' });

  constructor(
    readonly prompt: string,
    private readonly isMarkdown: boolean,
  ) {
    this.answer.classList.toggle('plain', !isMarkdown);
    const question = element('p', { className: 'prompt' }, prompt);
    this.node = element('article', { className: 'turn', ariaBusy: 'true' }, question, this.answer, this.footnote);
    view.append(this.node);
    follows = true;
    follow();
  }

  append(text: string): void {
    this.reply += text;
    if (this.isMarkdown) this.answer.innerHTML = markdown.render(this.reply);
    else this.answer.append(text);
    follow();
  }

  /** Makes the turn part of the context. */
  keep(footnote: string): void {
    this.footnote.textContent = footnote;
    this.node.ariaBusy = 'false';
    remembered.push(this);
    follow();
  }
}

export const rememberedTurns = (): Turn[] => remembered.map(({ prompt, reply }) => ({ prompt, reply }));

export function forgetOldest(count: number): void {
  for (const { node } of remembered.splice(0, count)) node.classList.add('forgotten');
}

export function clearTranscript(): void {
  remembered = [];
  view.replaceChildren();
}
