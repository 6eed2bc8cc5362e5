// Reads a trace, and a port's dump of the same steps.
import { checkObject, wrongType } from '../../common/arguments.js';
import { parseSafetensorsHeader, type SafetensorsEntry } from '../../formats/safetensors.js';
import { IDS, TRACE_FORMAT, TRACE_VERSION, type TracedStep } from '../../formats/trace.js';
import { BF16, decodeHalf, F16, type FloatFormat } from '../../oracle/floats.js';
import { readNumbers, type Numbers } from '../../oracle/inputs.js';

/** The bytes of a safetensors file. */
export type FileBytes = Uint8Array | ArrayBuffer;

/** Such a file, or arrays by the names of their steps. A Uint16Array holds half floats. */
export type Dump = FileBytes | Record<string, Numbers> | ReadonlyMap<string, Numbers>;

/** Read when asked for, so that only one step is held twice. */
export interface Values {
  shape?: number[];
  read(): Float32Array;
}

export interface Trace {
  steps: TracedStep[];
  tensors: Map<string, Values>;
  ids: Float32Array;
}

const isBytes = (value: unknown): value is FileBytes => value instanceof Uint8Array || value instanceof ArrayBuffer;

/** The value of each bit pattern, since a dump holds millions of halves. */
const halfValues = new Map<FloatFormat, Float32Array>();

function widened(buffer: ArrayBuffer, format: FloatFormat): Float32Array {
  const table = halfValues.get(format) ?? Float32Array.from({ length: 2 ** 16 }, (_, bits) => decodeHalf(bits, format));
  halfValues.set(format, table);
  const halves = new Uint16Array(buffer);
  const values = new Float32Array(halves.length);
  for (let i = 0; i < halves.length; i++) values[i] = table[halves[i]];
  return values;
}

const DECODERS: Record<string, (buffer: ArrayBuffer) => Float32Array> = {
  F64: (buffer) => new Float32Array(new Float64Array(buffer)),
  F32: (buffer) => new Float32Array(buffer),
  F16: (buffer) => widened(buffer, F16),
  BF16: (buffer) => widened(buffer, BF16),
  I32: (buffer) => new Float32Array(new Int32Array(buffer)),
  U32: (buffer) => new Float32Array(new Uint32Array(buffer)),
  I64: (buffer) => Float32Array.from(new BigInt64Array(buffer), Number),
};

function readFile(file: FileBytes, label: string) {
  const bytes = file instanceof Uint8Array ? file : new Uint8Array(file);
  const { tensors, metadata } = parseSafetensorsHeader(bytes, label);
  const read = ({ name, dtype, offset, byteLength }: SafetensorsEntry) => {
    if (!Object.hasOwn(DECODERS, dtype)) {
      throw new RangeError(`${label} has ${name} as ${dtype}; expected one of ${Object.keys(DECODERS).join(', ')}`);
    }
    return DECODERS[dtype](new Uint8Array(bytes.subarray(offset, offset + byteLength)).buffer);
  };
  const values = tensors.map((entry): [string, Values] => [
    entry.name,
    { shape: entry.shape, read: () => read(entry) },
  ]);
  return { tensors: new Map(values), metadata };
}

export function readTrace(file: FileBytes): Trace {
  if (!isBytes(file)) throw wrongType('trace', 'the bytes of a trace file', file);
  const { tensors, metadata } = readFile(file, 'the trace');
  if (metadata.format !== TRACE_FORMAT) {
    throw new RangeError('the first file was not written by "nibblekit trace"; give the trace first, then the dump');
  }
  if (metadata.version !== TRACE_VERSION) {
    throw new RangeError(`the trace has version ${metadata.version}, which needs a later release of nibblekit`);
  }
  return { steps: JSON.parse(metadata.steps) as TracedStep[], tensors, ids: tensors.get(IDS)!.read() };
}

export function readDump(dump: Dump, halfFormat: FloatFormat): Map<string, Values> {
  if (isBytes(dump)) return readFile(dump, 'the dump').tensors;
  checkObject('dump', dump);
  const arrays =
    dump instanceof Map ? [...(dump as Map<string, Numbers>)] : Object.entries(dump as Record<string, Numbers>);
  return new Map(
    arrays.map(([name, array]) => [name, { read: () => new Float32Array(readNumbers(name, array, halfFormat)) }]),
  );
}
