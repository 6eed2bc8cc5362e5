import { StoredList } from './storage.js';

type Field = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;
type Setting = [name: string, value: string];

const isBox = (field: Field): field is HTMLInputElement => field.type === 'checkbox';

/** Fills a form as it was last left, and stores it at each change. File choosers and the fields in `except` are not kept. */
export function keepForm(form: HTMLFormElement, key: string, except: readonly string[] = []): void {
  const all = [...form.querySelectorAll<Field>('[name]')];
  const fields = all.filter(({ name, type }) => type !== 'file' && !except.includes(name));
  const stored = new StoredList<Setting>(key, ([name, value]) => [name, String(value)]);
  const settings = stored.read();
  for (const field of fields) {
    const values = settings.flatMap(([name, value]) => (name === field.name ? [value] : []));
    if (values.length === 0) continue;
    if (isBox(field)) field.checked = values.includes(field.value);
    else if (!('options' in field) || [...field.options].some(({ value }) => value === values[0]))
      field.value = values[0];
  }
  const store = () =>
    stored.write(fields.map((field) => [field.name, isBox(field) && !field.checked ? '' : field.value]));
  for (const type of ['input', 'change', 'submit']) form.addEventListener(type, store);
}
