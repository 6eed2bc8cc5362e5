// Chromium refuses to list a Cache of more than about 15,000 items, which is 15 GB of pieces. So a second, small Cache
// has an empty item for each record, and for each file at the address of its pieces without their number.

/** Of every item's address. It is never fetched. */
export const ROOT = 'https://nibblekit.invalid/';
/** Present once the items that were stored with no index have been entered. It names the index's version. */
const WHOLE = `${ROOT}index-1`;

export class BrowserIndex {
  private constructor(
    private readonly cache: Cache,
    private readonly index: Cache,
  ) {}

  static async open(cache: Cache, name: string): Promise<BrowserIndex> {
    return new BrowserIndex(cache, await caches.open(`${name} index`));
  }

  async has(key: string): Promise<boolean> {
    return (await this.index.keys(key)).length > 0;
  }

  async add(key: string): Promise<void> {
    if (!(await this.has(key))) await this.index.put(key, new Response());
  }

  async delete(key: string): Promise<void> {
    await this.index.delete(key);
  }

  async keysUnder(prefix: string): Promise<string[]> {
    const unlisted = (await this.has(WHOLE)) ? [] : await this.enterUnlisted();
    const listed = (await this.index.keys()).map(({ url }) => url);
    return [...new Set([...listed, ...unlisted])].filter((key) => key.startsWith(prefix));
  }

  private async enterUnlisted(): Promise<string[]> {
    // A Cache that is too long to list is tried again next time, when models may have been deleted.
    const requests = await this.cache.keys().catch(() => undefined);
    if (!requests) return [];
    const own = requests.map(({ url }) => url).filter((url) => url.startsWith(ROOT));
    const keys = [...new Set(own.map((url) => url.replace(/\/\d+$/, '/')))];
    try {
      for (const key of [...keys, WHOLE]) await this.add(key);
    } catch {
      // The quota is full, which is just when models must be listed and deleted.
    }
    return keys;
  }
}
