// A table that is rotaryDim wide holds each angle twice: as [a, b, a, b], or as [a, a, b, b] where elements are paired
// with their neighbours. Nothing but its values says which, so each row that a call uses is looked at.

/** A NaN must reach the result, so it counts as its own twin. */
const isSame = (a: number, b: number): boolean => a === b || (a !== a && b !== b);

/** How far apart the angles of a row lie: 1 in [a, b, a, b], and 2 in [a, a, b, b]. Throws unless that is certain. */
export function angleStep(cos: ArrayLike<number>, sin: ArrayLike<number>, row: number, pairs: number): 1 | 2 {
  const start = 2 * pairs * row;
  const agree = (i: number, j: number) =>
    isSame(cos[start + i], cos[start + j]) && isSame(sin[start + i], sin[start + j]);
  let [byHalves, byNeighbours, readAlike] = [true, true, true];
  for (let pair = 0; pair < pairs; pair++) {
    byHalves &&= agree(pair, pairs + pair);
    byNeighbours &&= agree(2 * pair, 2 * pair + 1);
    readAlike &&= agree(pair, 2 * pair);
  }
  if (byHalves ? !byNeighbours || readAlike : byNeighbours) return byHalves ? 1 : 2;
  throw new RangeError(
    'table must hold each angle twice where its rows are rotaryDim wide, as [a, b, a, b] or as [a, a, b, b], ' +
      `got ${byHalves ? 'both forms' : 'neither form'} in row ${row}; check table.length, and that no sine is negated`,
  );
}
