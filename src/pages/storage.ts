// What a page remembers across a reload. A browser may forbid or fill its storage, and the page must work without it.

const VERSION = 1;

/** Empty if nothing is stored, or if `check` throws for an item. */
export function readList<Item>(key: string, check: (item: Item) => unknown): Item[] {
  try {
    const { version, items } = JSON.parse(localStorage.getItem(key)!) as { version: number; items: Item[] };
    if (version !== VERSION) return [];
    items.forEach((item) => check(item));
    return items;
  } catch {
    return [];
  }
}

/** False if the browser would not keep it. */
export function writeList(key: string, items: readonly unknown[]): boolean {
  try {
    localStorage.setItem(key, JSON.stringify({ version: VERSION, items }));
    return true;
  } catch {
    return false;
  }
}
