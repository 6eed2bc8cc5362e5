// Takes one option from each list, for the least total loss within a budget of bytes.

export interface Option {
  bytes: number;
  loss: number;
}

export const totalOf = (options: readonly Option[], key: keyof Option): number =>
  options.reduce((sum, option) => sum + option[key], 0);

export const smallest = <Each extends Pick<Option, 'bytes'>>(options: readonly Each[]): Each =>
  options.reduce((a, b) => (b.bytes < a.bytes ? b : a));

/** From the smallest options, it keeps making the change that saves most loss for each added byte. */
function climb<Each extends Option>(lists: readonly Each[][], budget: number): Each[] {
  const chosen = lists.map(smallest);
  for (let left = budget - totalOf(chosen, 'bytes'); ;) {
    let best: { index: number; option: Each; worth: number } | undefined;
    for (let index = 0; index < lists.length; index++) {
      for (const option of lists[index]) {
        const [cost, saved] = [option.bytes - chosen[index].bytes, chosen[index].loss - option.loss];
        const worth = saved / Math.max(cost, 1e-9);
        if (saved > 0 && cost <= left && !(best && best.worth >= worth)) best = { index, option, worth };
      }
    }
    if (!best) return chosen;
    left -= best.option.bytes - chosen[best.index].bytes;
    chosen[best.index] = best.option;
  }
}

/** The smallest options must fit. */
export function allocate<Each extends Option>(lists: readonly Each[][], budget: number): Each[] {
  // An embedding is so large that the climb may pass the point where its next step still fits, so each is tried.
  const largest = lists.reduce((a, b) => (smallest(b).bytes > smallest(a).bytes ? b : a));
  return largest
    .map((option) =>
      climb(
        lists.map((list) => (list === largest ? [option] : list)),
        budget,
      ),
    )
    .filter((chosen) => totalOf(chosen, 'bytes') <= budget)
    .reduce((a, b) => (totalOf(b, 'loss') < totalOf(a, 'loss') ? b : a));
}
