export interface LabProgress {
  /** What is about to run. */
  name: string;
  done: number;
  total: number;
  /** Of this experiment, at the pace so far. Absent until there is one. */
  secondsLeft?: number;
}

export type OnProgress = (progress: LabProgress) => void;

/** Runs `work` on each item in turn. An item's `cost` is in proportion to its time, and 0 if it takes none. */
export async function inTurn<Item extends { name: string; cost: number }, Result>(
  items: readonly Item[],
  onProgress: OnProgress | undefined,
  work: (item: Item) => Promise<Result> | Result,
): Promise<Result[]> {
  const total = items.reduce((sum, { cost }) => sum + cost, 0);
  const started = performance.now();
  const results: Result[] = [];
  let spent = 0;
  for (const item of items) {
    const secondsLeft = ((performance.now() - started) / 1000 / spent) * (total - spent);
    onProgress?.({ name: item.name, done: results.length, total: items.length, ...(spent > 0 && { secondsLeft }) });
    results.push(await work(item));
    spent += item.cost;
  }
  return results;
}
