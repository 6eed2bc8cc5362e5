import { transformSync } from 'esbuild';
import { beforeAll, expect, test } from 'vitest';
import { describeKernels } from '../../scripts/shared-source.js';
import { compileSources, instantiate } from './helpers.js';

const jobs = `
const PANEL: u32 = 16;
// @shared
export const LINE: u32 = 4 * PANEL, ALL: u32 = 0xffffffff, BELOW: i32 = -3, TENTH: f32 = 0.1;
// @shared
export const enum Form { Wide, Byte = 4, Short }
@unmanaged
class Base { wide: f64; first: usize; }
/** A comment. */
// @shared
@unmanaged
export class ScaleJob extends Base {
  shift: i32;
  // @inline
  scaled(): f64 { return <f64>this.scale * this.shift; }
  scale: f32;
  form: Form;
}
export function work(begin: u32, end: u32, scratch: usize, job: ScaleJob): void {
  store<f64>(scratch, job.wide + job.first + job.scaled() + job.form);
}
export function scratchBytes(form: Form, rows: u32): u32 { return form * rows * LINE; }`;

let source, generated, compiled;
beforeAll(async () => {
  const entry = "export { scratchBytes, work } from './jobs';";
  const { bytes, description } = await compileSources({ entry, jobs }, describeKernels);
  source = description;
  const module = {};
  new Function('module', transformSync(source, { loader: 'ts', format: 'cjs' }).code)(module);
  [generated, compiled] = [module.exports, instantiate(bytes)];
});

test("marked constants and enums have the compiler's values, and others stay private", () => {
  expect({ ...generated }).toMatchObject({ LINE: 64, ALL: 2 ** 32 - 1, BELOW: -3, TENTH: Math.fround(0.1) });
  expect(generated.Form).toEqual({ Wide: 0, Byte: 4, Short: 5 });
  expect(generated.PANEL).toBeUndefined();
});

test('a kernel reads the record that the generated function writes', () => {
  const record = generated.scaleJobRecord({
    form: generated.Form.Short,
    scale: 0.25,
    shift: -2,
    first: 1000,
    wide: 1e-9,
  });
  new Uint32Array(compiled.memory.buffer, 1024).set(record);
  compiled.work(0, 1, 2048, 1024);
  expect(new Float64Array(compiled.memory.buffer, 2048)[0]).toBe(1e-9 + 1000 - 0.5 + 5);
  expect(generated.SCALE_JOB_RECORD_BYTES).toBe(24);
});

test('exports are typed, and kernels are numbered', () => {
  expect(source).toContain('scratchBytes: (form: Form, rows: number) => number;');
  expect(generated.Kernel).toEqual({ work: 0 });
});

test.each([
  ['// @shared\nexport let count: u32 = 1;', 'must be a constant'],
  ['// @shared\n@unmanaged\nexport class Job { flag: bool; size: u32; }', 'Job.flag is shared, so it must be 32 bits'],
  ['// @shared\n@unmanaged\nexport class Job { size: u32; eps: f64; }', 'an f64 that needs no padding'],
  ['// @shared\nexport function f(): void {}', '// @shared must be on the line just above'],
  ["import './jobs';\n// @shared\nconst LINE = 1;", 'also shares the name LINE'],
])('refuses %j', async (entry, message) => {
  await expect(compileSources({ entry, jobs }, describeKernels)).rejects.toThrow(message);
});
