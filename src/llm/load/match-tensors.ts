import type { Design } from '../config.js';
import type { TensorSpec, TensorSpecs, TensorTable } from '../families/family.js';
import { isFloat, type StoredTensor } from '../files/stored-tensor.js';
import type { WeightFile } from '../files/weight-file.js';
import { weightName, type LayerGroup, type VectorGroup, type WeightGroup, type WeightInfo } from '../weights.js';
import { ROPE_DIVISORS } from './gguf-config.js';

export interface Match<Group> {
  info: WeightInfo<Group>;
  tensor: StoredTensor;
}

/** Older checkpoints store the RoPE frequencies, which follow from the config. */
const IGNORED = /\.rotary_emb\.inv_freq$/;

/** Finds in a file each weight of a family's table, and notes whatever does not fit. */
export class MatchedTensors {
  readonly matrices: Match<WeightGroup>[] = [];
  readonly vectors: Match<VectorGroup>[] = [];
  readonly ropeDivisors?: StoredTensor;
  /** By kind of fault, since one cause tends to affect every layer. */
  private readonly faults = new Map<string, string[]>();
  private readonly byName: Map<string, StoredTensor>;
  private readonly unused: Set<string>;
  private readonly naming: 'gguf' | 'folder';

  constructor(
    private readonly design: Design,
    table: TensorTable,
    { format, tensors }: WeightFile,
  ) {
    this.naming = format === 'gguf' ? 'gguf' : 'folder';
    this.byName = new Map(tensors.map((tensor) => [tensor.name, tensor]));
    this.unused = new Set(this.byName.keys());
    const { input, output } = design.tiedEmbeddings ? this.tie(table) : table;
    const layerPrefix = format === 'gguf' ? 'blk' : table.layerPrefix;
    this.addAll(input, undefined, '');
    for (let layer = 0; layer < design.layers; layer++) this.addAll(table.layer, layer, `${layerPrefix}.${layer}.`);
    this.addAll(output, undefined, '');
    if (this.byName.has(ROPE_DIVISORS)) this.ropeDivisors = this.take(ROPE_DIVISORS, [design.rope.rotaryDim / 2]);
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

  /** A checkpoint may hold a tied matrix under either name, or both. */
  private tie({ input, output }: TensorTable): Pick<TensorTable, 'input' | 'output'> {
    const nameOf = (spec: TensorSpec) => `${spec[this.naming]}.weight`;
    const [embedding, head] = [input.embedding!, output.lm_head!];
    this.unused.delete(nameOf(head));
    const shared = this.byName.has(nameOf(head)) && !this.byName.has(nameOf(embedding)) ? head : embedding;
    return { input: { ...input, embedding: shared }, output: { ...output, lm_head: shared } };
  }

  private addAll(specs: TensorSpecs, layer: number | undefined, prefix: string): void {
    for (const [group, spec] of Object.entries(specs)) {
      const stem = prefix + spec[this.naming];
      this.add(group as WeightGroup, layer, `${stem}.weight`, spec.shape);
      if (layer === undefined || spec.shape.length === 1) continue;
      if (this.byName.has(`${stem}.bias`) || this.design.biases.includes(group as LayerGroup)) {
        this.add(`${group as LayerGroup}_bias`, layer, `${stem}.bias`, [spec.shape[0]]);
      }
    }
  }

  private add(group: WeightGroup | VectorGroup, layer: number | undefined, name: string, shape: number[]): void {
    const tensor = this.take(name, shape);
    if (!tensor) return;
    const matches: Match<WeightGroup | VectorGroup>[] = shape.length === 1 ? this.vectors : this.matrices;
    matches.push({
      info: { name: weightName(group, layer), group, layer, rows: tensor.rows, cols: tensor.cols },
      tensor,
    });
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
