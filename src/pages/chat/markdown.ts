// A reply as HTML. Models write code and arithmetic without marking them as such, so only what is plainly meant as
// Markdown is taken for it, and every other character is shown.
import MarkdownIt from 'markdown-it';

/** With these off, a model cannot make the page contact anyone. */
const CONTACTING = ['link', 'image', 'autolink', 'reference'];
/** These would swallow the signs of \(x\), &lt;, ~~x, > 5, === and ---. */
const SWALLOWING = ['escape', 'entity', 'strikethrough', 'blockquote', 'lheading', 'hr'];

const markdown = new MarkdownIt({ html: false, breaks: true }).disable([...CONTACTING, ...SWALLOWING]);
const { escapeHtml } = markdown.utils;

/** Emphasis is by stars around whole words: not in 2*3*4, (a)*(b)*(c), *.js or __init__. */
markdown.inline.State = class extends markdown.inline.State {
  override scanDelims(start: number, canSplitWord: boolean) {
    const { can_open, can_close, length } = super.scanDelims(start, canSplitWord);
    const [before, after] = [this.src[start - 1] ?? ' ', this.src[start + length] ?? ' '];
    const isStar = this.src[start] === '*';
    return {
      can_open: can_open && isStar && /[\s("“'‘]/.test(before) && /[\p{L}\p{N}`"“'‘$]/u.test(after),
      can_close: can_close && isStar && /[\s.,:;!?)"”'’]/.test(after),
      length,
    };
  }
};

const { rules } = markdown.renderer;
// A browser would renumber the items, and turn the sign of "- 5" into a bullet.
rules.list_item_open = (tokens, i) => `<li><span class="marker">${tokens[i].info}${tokens[i].markup} </span><div>`;
rules.list_item_close = () => '</div></li>';
rules.fence = (tokens, i) => {
  const [info, code] = [tokens[i].info.trim(), tokens[i].content].map(escapeHtml);
  return `<pre>${info && `<small>${info}</small>`}<code>${code}</code></pre>`;
};

/** All but white space and the signs of emphasis, headings, code and tables. */
const substanceOf = (html: string): string => html.replace(/<[^>]*>|[\s*#`~|:-]/g, '');

/** Where Markdown would still drop something, such as the surplus cells of a table's row, the reply is shown as it is. */
export function replyHtml(reply: string): string {
  const [html, plain] = [markdown.render(reply), escapeHtml(reply)];
  return substanceOf(html) === substanceOf(plain) ? html : `<p class="plain">${plain}</p>`;
}
