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

const DOUBLE_TAP_MS = 350;

/** A click may put another button under the pointer, as Send does Stop, which the rest of a double click must not press. */
export function ignoreDoubleClicks(): void {
  let last: { at: number; x: number; y: number } | undefined;
  const onClick = (event: MouseEvent) => {
    const { detail, timeStamp: at, clientX: x, clientY: y, target } = event;
    if (detail === 0 || !(target as Element).closest('button')) return;
    // Some phones count every tap as a first click.
    const isTap = (event as PointerEvent).pointerType === 'touch';
    const isSecondTap = isTap && last && at - last.at < DOUBLE_TAP_MS && Math.hypot(x - last.x, y - last.y) < 20;
    last = { at, x, y };
    if (detail === 1 && !isSecondTap) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', onClick, { capture: true });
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
