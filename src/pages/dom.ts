// What both pages do to their documents. Nothing here parses text as markup.
import { cellText, type Column, isNumeric } from '../common/table.js';

export const find = <Found extends HTMLElement>(selector: string): Found => document.querySelector<Found>(selector)!;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const fieldOf = (form: HTMLFormElement, name: string): string => new FormData(form).get(name) as string;

export function showStatus(text: string, failed = false): void {
  const status = find('[role=status]');
  status.textContent = text;
  status.classList.toggle('failed', failed);
}

export function tableOf<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): HTMLTableElement {
  const table = document.createElement('table');
  const head = table.createTHead().insertRow();
  const body = table.createTBody();
  const lines = rows.map(() => body.insertRow());
  for (const column of columns) {
    const { title } = column;
    const className = isNumeric(column, rows) ? 'number' : '';
    head.append(element('th', { className }, title));
    rows.forEach((row, i) => {
      const textContent = cellText(column, row);
      Object.assign(lines[i].insertCell(), { textContent, className }).dataset.title = title;
    });
  }
  return table;
}
