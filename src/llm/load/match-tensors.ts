import type { Architecture } from '../config.js';
import { isFloat, type StoredTensor } from '../files/stored-tensor.js';
import { LAYER_GROUPS, weightName, type VectorGroup, type WeightGroup, type WeightInfo } from '../weights.js';
import { ROPE_DIVISORS, type TensorNames } from './tensor-names.js';

export interface Match<Group> {
  info: WeightInfo<Group>;
  tensor: StoredTensor;
}

/** Older checkpoints store the RoPE frequencies, which follow from the config. */
const IGNORED = /\.rotary_emb\.inv_freq$/;

/** Finds in a file each weight that an architecture has, and notes whatever does not fit. */
export class MatchedTensors {
  readonly matrices: Match<WeightGroup>[] = [];
  readonly vectors: Match<VectorGroup>[] = [];
  readonly ropeDivisors?: StoredTensor;
  /** By kind of fault, since one cause tends to affect every layer. */
  private readonly faults = new Map<string, string[]>();
  private readonly byName: Map<string, StoredTensor>;
  private readonly unused: Set<string>;

  constructor(
    private readonly model: Architecture,
    private readonly names: TensorNames,
    tensors: readonly StoredTensor[],
    /** The biases that the config promises. Others are used where they are present. */
    private readonly biased: readonly WeightGroup[],
  ) {
    this.byName = new Map(tensors.map((tensor) => [tensor.name, tensor]));
    this.unused = new Set(this.byName.keys());
    const { vocabSize, hiddenSize, tiedEmbeddings, layers, rope } = model;
    let [embedding, head] = [`${names.model.embedding}.weight`, `${names.model.lm_head}.weight`];
    if (tiedEmbeddings) {
      // A checkpoint may hold a tied matrix under either name, or both.
      this.unused.delete(head);
      embedding = head = this.byName.has(head) && !this.byName.has(embedding) ? head : embedding;
    }
    this.matrix('embedding', undefined, embedding, vocabSize, hiddenSize);
    for (let layer = 0; layer < layers; layer++) this.layer(layer);
    this.vector('final_norm', undefined, `${names.model.final_norm}.weight`, hiddenSize);
    this.matrix('lm_head', undefined, head, vocabSize, hiddenSize);
    if (this.byName.has(ROPE_DIVISORS)) this.ropeDivisors = this.take(ROPE_DIVISORS, [rope.rotaryDim / 2]);
    for (const name of this.unused) {
      if (!IGNORED.test(name))
        this.note('unused', `tensor ${name} has no place in the model that the header describes`);
    }
  }

  get problems(): string[] {
    return [...this.faults.values()].map(([first, ...rest]) =>
      rest.length > 0 ? `${first} (and ${rest.length} more like it)` : first,
    );
  }

  private layer(layer: number): void {
    const { architecture, hiddenSize, feedForwardSize, heads, kvHeads, headDim } = this.model;
    const stem = (part: keyof TensorNames['layer']) => `${this.names.layerPrefix}.${layer}.${this.names.layer[part]}`;
    const shapes = {
      q: [heads * headDim, hiddenSize],
      k: [kvHeads * headDim, hiddenSize],
      v: [kvHeads * headDim, hiddenSize],
      o: [hiddenSize, heads * headDim],
      w1: [feedForwardSize, hiddenSize],
      w2: [hiddenSize, feedForwardSize],
      w3: [feedForwardSize, hiddenSize],
    };
    for (const group of LAYER_GROUPS) {
      const [rows, cols] = shapes[group];
      this.matrix(group, layer, `${stem(group)}.weight`, rows, cols);
      const bias = `${stem(group)}.bias`;
      if (this.byName.has(bias) || this.biased.includes(group)) this.vector(`${group}_bias`, layer, bias, rows);
    }
    for (const norm of ['attention_norm', 'ffn_norm'] as const) {
      this.vector(norm, layer, `${stem(norm)}.weight`, hiddenSize);
    }
    if (architecture !== 'qwen3') return;
    for (const norm of ['q_norm', 'k_norm'] as const) this.vector(norm, layer, `${stem(norm)}.weight`, headDim);
  }

  private matrix(group: WeightGroup, layer: number | undefined, name: string, rows: number, cols: number): void {
    const tensor = this.take(name, [rows, cols]);
    if (tensor) this.matrices.push({ info: { name: weightName(group, layer), group, layer, rows, cols }, tensor });
  }

  private vector(group: VectorGroup, layer: number | undefined, name: string, cols: number): void {
    const tensor = this.take(name, [cols]);
    if (tensor) this.vectors.push({ info: { name: weightName(group, layer), group, layer, rows: 1, cols }, tensor });
  }

  private take(name: string, shape: number[]): StoredTensor | undefined {
    this.unused.delete(name);
    const tensor = this.byName.get(name);
    if (!tensor) {
      this.note('missing', `tensor ${name} is missing`);
    } else if (tensor.rowBytes === undefined || (shape.length === 1 && !isFloat(tensor))) {
      this.note(tensor.type, `tensor ${name} has the unsupported type ${tensor.type}`);
    } else if (tensor.cols !== shape.at(-1) || tensor.rows !== (shape.at(-2) ?? 1)) {
      this.note('shape', `tensor ${name} has the shape [${tensor.shape.join(', ')}], not [${shape.join(', ')}]`);
    } else {
      return tensor;
    }
    return undefined;
  }

  private note(kind: string, fault: string): void {
    const faults = this.faults.get(kind) ?? [];
    if (faults.at(-1) !== fault) faults.push(fault);
    this.faults.set(kind, faults);
  }
}
