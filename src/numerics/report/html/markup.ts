// HTML whose inserted values are escaped unless they are themselves markup, so a model's or a user's text stays text.

export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | undefined | false | readonly Content[];

function sourceOf(content: Content): string {
  if (content === undefined || content === false) return '';
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const markup = (parts: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(String.raw({ raw: parts }, ...values.map(sourceOf)));
