// The forms of the kernels that suit this device: see assembly/matmul/device.ts. None of them changes a bit of a result.
import { DotForm, HighCodes, type KernelExports } from '../../generated/kernels.js';
import { isV8Before } from './engine.js';

export interface Forms {
  isRelaxed: boolean;
  dot: DotForm;
  highCodes: HighCodes;
  /** The activation rows whose sums, for a whole panel, fit the registers. */
  tileRows: number;
  /** The same for the float tiles, where 3 stands for 6 rows of half a panel: see assembly/matmul/dense-tiles.ts. */
  floatTileRows: number;
  /** 256 where V8 is known to join pairs of vectors into AVX2 instructions. A register then holds two, so larger tiles fit. */
  vectorBits: 128 | 256;
}

/** What was chosen at start-up, for people to read. */
export type FormNames = {
  /** The integer dot product for small codes. */
  readonly dot: keyof typeof DotForm;
  /** How the byte dot product takes codes of 8 bits. Where it is 'unusable', they take a slower form. */
  readonly highCodes: keyof typeof HighCodes;
  /** Activation rows by outputs. */
  readonly tile: string;
  /** '256-bit' where V8's pass is known to be on. A browser may have it on without telling. */
  readonly vectors: `${Forms['vectorBits']}-bit`;
};

function floatTileRows(kernels: KernelExports, isWide: boolean): number {
  const rows = isWide ? 4 : kernels.bestTileRows();
  // The larger tiles leave no register spare. simd128 needs one for each product, and older V8 loads all rows ahead.
  if (!kernels.isRelaxed() || isV8Before(13)) return rows;
  return isWide ? 6 : rows === 2 ? 3 : rows;
}

export const chooseForms = (kernels: KernelExports, vectorBits: Forms['vectorBits']): Forms => ({
  isRelaxed: kernels.isRelaxed() !== 0,
  dot: kernels.bestDotForm(),
  highCodes: kernels.bestHighCodes(),
  tileRows: vectorBits === 256 ? 4 : kernels.bestTileRows(),
  floatTileRows: floatTileRows(kernels, vectorBits === 256),
  vectorBits,
});

const nameIn = <Name extends string>(choices: Record<Name, number>, value: number): Name =>
  (Object.keys(choices) as Name[]).find((name) => choices[name] === value)!;

export const nameForms = ({ dot, highCodes, tileRows, vectorBits }: Forms): FormNames => ({
  dot: nameIn(DotForm, dot),
  highCodes: nameIn(HighCodes, highCodes),
  tile: `${tileRows}x16`,
  vectors: `${vectorBits}-bit`,
});
