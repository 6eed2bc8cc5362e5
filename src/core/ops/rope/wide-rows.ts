// A table that is rotaryDim wide holds each angle twice: as [a, b, a, b], or as [a, a, b, b] where elements are paired
// with their neighbours. Nothing but its values says which, so each row that a call uses is looked at.

/**
 * Whether the row at `start` has the form [a, a, b, b]. Any other is read by its first half, whatever the second holds.
 * So is one that has both forms, or whose first half turns nothing, as position 0 does in a table padded with zeros.
 */
export function repeatsNeighbours(
  cos: ArrayLike<number>,
  sin: ArrayLike<number>,
  start: number,
  pairs: number,
): boolean {
  let [turns, halvesDiffer, signsDiffer] = [false, false, false];
  for (let pair = 0; pair < pairs; pair++) {
    const [even, first] = [start + 2 * pair, start + pair];
    if (cos[even] !== cos[even + 1] || Math.abs(sin[even]) !== Math.abs(sin[even + 1])) return false;
    signsDiffer ||= sin[even] !== sin[even + 1];
    turns ||= sin[first] !== 0;
    halvesDiffer ||= cos[first] !== cos[first + pairs] || sin[first] !== sin[first + pairs];
  }
  if (pairs === 1 || !turns || !halvesDiffer) return false;
  if (signsDiffer)
    throw new RangeError('table.sin must hold each sine twice with one sign, got a row such as [-a, a, -b, b]');
  return true;
}
