// Keeps what users wrote as text while a template puts real markers around it. A character that occurs nowhere else
// goes inside each marker that a user spelt. The tokenizer then finds no marker there, and drops the character.
import { anyOf } from '../added-tokens.js';
import type { AddedToken } from '../vocabulary.js';
import type { ChatMessage } from './messages.js';
import type { ChatTemplate, Variables } from './templates.js';

/** The start of a plane for private use. */
const FIRST_CANDIDATE = 0xf0000;
/** Ordinary words must reach the template unchanged, since it compares roles and looks up keys. */
const STARTS_WITH_SYMBOL = /^[^\p{L}\p{N}\s]/u;

function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)])) as T;
}

function unusedCharacter(text: string): string {
  const used = new Set(text.match(/\p{Co}/gu));
  let code = FIRST_CANDIDATE;
  while (used.has(String.fromCodePoint(code))) code++;
  return String.fromCodePoint(code);
}

/** Puts `shield` after the first character of each marker, and of a part of one that the next string might finish. */
function breaker(tokens: AddedToken[], shield: string): (text: string) => string {
  const markers = tokens.map(({ content }) => content).filter((content) => [...content].length > 1);
  const whole = new RegExp(`(?=${anyOf(markers)})[^]`, 'gu');
  const longest = markers.reduce((most, { length }) => Math.max(most, length), 0);
  return (text) => {
    const end = text.trimEnd().length;
    for (let start = Math.max(end - longest + 1, 0); start < end; start++) {
      const tail = text.slice(start, end);
      if (!STARTS_WITH_SYMBOL.test(tail) || !markers.some((marker) => marker.startsWith(tail))) continue;
      text = text.slice(0, start) + text.slice(start).replace(/^[^]/u, `$&${shield}`);
      break;
    }
    return text.replace(whole, `$&${shield}`);
  };
}

/** The text of a chat, and the character that shields the markers in its messages and variables. */
export function renderShielded(
  template: ChatTemplate,
  messages: readonly ChatMessage[],
  variables: Variables,
  addedTokens: AddedToken[],
): { text: string; shield: string } {
  const shield = unusedCharacter(template.source + JSON.stringify([messages, variables]));
  // Some models open a turn with a token that is not typed as special. A model's own turns keep those, such as <think>.
  const isMarker = ({ special, content }: AddedToken) =>
    special || (STARTS_WITH_SYMBOL.test(content) && template.source.includes(content));
  const ofModel = breaker(
    addedTokens.filter(({ special }) => special),
    shield,
  );
  const ofOthers = breaker(addedTokens.filter(isMarker), shield);
  // A variable such as bos_token is a marker on purpose.
  const tokenVariables = Object.entries(variables).filter(([name]) => name.endsWith('_token'));
  const text = template.render(
    messages.map((message) => mapStrings(message, message.role === 'assistant' ? ofModel : ofOthers)),
    { ...mapStrings(variables, ofOthers), ...Object.fromEntries(tokenVariables) },
  );
  // tojson(ensure_ascii=true) escapes it.
  const escaped = shield.split('').map((unit) => `\\u${unit.charCodeAt(0).toString(16)}`);
  return { text: text.replaceAll(escaped.join(''), shield), shield };
}
