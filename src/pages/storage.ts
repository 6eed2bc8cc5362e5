// What a page remembers across a reload. A browser may forbid or fill its storage, and the page must work without it.

const VERSION = 1;

/** A list in which no item costs another: what cannot be read is passed over, and stays in storage. */
export class StoredList<Item> {
  unreadable: unknown[] = [];
  private isOfLaterRelease = false;

  /** `check` throws for a bad item. Even naming a storage that the browser forbids throws, so `area` is its name. */
  constructor(
    readonly key: string,
    private readonly check: (item: Item) => Item,
    private readonly area: 'localStorage' | 'sessionStorage' = 'localStorage',
  ) {}

  read(): Item[] {
    this.unreadable = [];
    return this.storedItems().flatMap((item) => {
      try {
        return [this.check(item as Item)];
      } catch {
        this.unreadable.push(item);
        return [];
      }
    });
  }

  /** False if they are not kept. */
  write(items: readonly Item[]): boolean {
    if (this.isOfLaterRelease) return false;
    try {
      globalThis[this.area].setItem(
        this.key,
        JSON.stringify({ version: VERSION, items: [...this.unreadable, ...items] }),
      );
      return true;
    } catch {
      return false;
    }
  }

  /** Text that is no list counts as one item. */
  private storedItems(): unknown[] {
    let text: string | null = null;
    try {
      text = globalThis[this.area].getItem(this.key);
      const { version, items } = JSON.parse(text!) as { version: number; items: unknown };
      this.isOfLaterRelease = version > VERSION;
      return version === VERSION && Array.isArray(items) ? items : [text];
    } catch {
      return text === null ? [] : [text];
    }
  }
}
