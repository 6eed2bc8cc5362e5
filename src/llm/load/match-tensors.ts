import type { Design } from '../config.js';
import type { FusedSpec, TensorSpec, TensorSpecs, TensorTable } from '../families/family.js';
import { isFloat, partOf, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import type { WeightFile } from '../../formats/tensors/weight-file.js';
import { weightName, type LayerGroup, type VectorGroup, type WeightGroup, type WeightInfo } from '../weights.js';
import { ROPE_DIVISORS } from './gguf-rope.js';

export interface Match<Group> {
  info: WeightInfo<Group>;
  /** A whole tensor, or the rows of a fused one that are this weight. Those keep the name of the whole. */
  tensor: StoredTensor;
  /** To add to each value of a vector. */
  shift?: number;
}

/** Older checkpoints store the RoPE frequencies, which follow from the config. */
const IGNORED = /\.rotary_emb\.inv_freq$/;

/** Finds in a file each weight of a family's table, and notes whatever does not fit. */
export class MatchedTensors {
  readonly matrices: Match<WeightGroup>[] = [];
  readonly vectors: Match<VectorGroup>[] = [];
  readonly ropeDivisors: Partial<Record<keyof typeof ROPE_DIVISORS, StoredTensor>> = {};
  /** Biases that the model has no place for, and that must turn out to be zeros. */
  readonly padding: StoredTensor[] = [];
  /** By kind of fault, since one cause tends to affect every layer. */
  private readonly faults = new Map<string, string[]>();
  /** By the names of the table. A fused tensor that is missing or wrong leaves null for its parts. */
  private readonly byName = new Map<string, StoredTensor | null>();
  private readonly unused: Set<string>;
  private readonly naming: 'gguf' | 'folder';

  constructor(
    private readonly design: Design,
    table: TensorTable,
    { format, tensors }: WeightFile,
  ) {
    this.naming = format === 'gguf' ? 'gguf' : 'folder';
    for (const tensor of tensors) {
      const name = table.rename && format !== 'gguf' ? table.rename(tensor.name) : tensor.name;
      if (IGNORED.test(name) || table.ignored?.test(name)) continue;
      if (this.byName.has(name)) this.note('twice', `tensor ${name} is stored twice`);
      this.byName.set(name, tensor);
    }
    this.unused = new Set(this.byName.keys());
    const { input, output } = design.tiedEmbeddings ? this.tie(table) : table;
    this.addAll(input, undefined, '');
    for (let layer = 0; layer < design.layers; layer++) {
      const prefix = `${format === 'gguf' ? 'blk' : table.layerPrefix}.${layer}.`;
      for (const fused of table.fused ?? []) this.split(fused, table.layer, prefix);
      this.addAll(table.layer, layer, prefix);
    }
    this.addAll(output, undefined, '');
    for (const [use, name] of Object.entries(ROPE_DIVISORS) as [keyof typeof ROPE_DIVISORS, string][]) {
      if (this.byName.has(name)) this.ropeDivisors[use] = this.take(name, [design.rope.rotaryDim / 2]);
    }
    for (const name of this.unused) {
      const tensor = this.byName.get(name)!;
      if (tensor.mayBePadding && isFloat(tensor)) this.padding.push(tensor);
      else this.note('unused', `tensor ${tensor.name} has no place in the model that the header describes`);
    }
  }

  get problems(): string[] {
    return [...this.faults.values()].map(([first, ...rest]) =>
      rest.length > 0 ? `${first} (and ${rest.length} more like it)` : first,
    );
  }

  /** A tied matrix may be under either name. Where both are stored they may differ, so both are read. */
  private tie({ input, output }: TensorTable): Pick<TensorTable, 'input' | 'output'> {
    const isStored = (spec: TensorSpec) => this.byName.has(`${spec[this.naming]}.weight`);
    const { embedding } = input;
    const { lm_head: head } = output;
    if (!embedding || !head) return { input, output };
    if (!isStored(head)) return { input, output: { ...output, lm_head: embedding } };
    return { input: isStored(embedding) ? input : { ...input, embedding: head }, output };
  }

  /** Files the parts of a fused tensor, and of its bias, under the names that they would have alone. */
  private split(fused: FusedSpec, specs: TensorSpecs, prefix: string): void {
    if (!fused[this.naming]) return;
    const parts = fused.parts.map((group) => specs[group]!);
    const rows = parts.reduce((sum, { shape }) => sum + shape[0], 0);
    for (const ending of ['weight', 'bias']) {
      const name = `${prefix}${fused[this.naming]}.${ending}`;
      const isOptional = ending === 'bias' || (this.naming === 'gguf' && fused.optionalInGguf);
      if ((isOptional && !this.byName.has(name)) || (ending === 'bias' && this.naming === 'folder')) continue;
      const whole = this.take(name, ending === 'bias' ? [rows] : [rows, parts[0].shape[1]]);
      let first = 0;
      for (const { shape, [this.naming]: stem } of parts) {
        const partName = `${prefix}${stem}.${ending}`;
        if (this.unused.delete(partName) && whole) this.note('twice', `tensor ${partName} is also a part of ${name}`);
        this.byName.set(partName, whole ? partOf(whole, first, shape[0]) : null);
        first += shape[0];
      }
    }
  }

  private addAll(specs: TensorSpecs, layer: number | undefined, prefix: string): void {
    for (const [group, spec] of Object.entries(specs)) {
      const stem = prefix + spec[this.naming];
      const shift = this.naming === 'folder' ? spec.folderShift : undefined;
      this.add(group as WeightGroup, layer, `${stem}.weight`, spec.shape, shift);
      // transformers has the biases that the config promises, and llama.cpp those that the file holds.
      const takesBias = spec.shape.length === 2 && (layer !== undefined || group === 'lm_head');
      const hasBias =
        this.naming === 'gguf' ? this.byName.has(`${stem}.bias`) : this.design.biases.includes(group as LayerGroup);
      if (spec.bias || (takesBias && hasBias)) {
        this.add(`${group}_bias` as VectorGroup, layer, `${stem}.bias`, [spec.shape[0]]);
      }
    }
  }

  private add(
    group: WeightGroup | VectorGroup,
    layer: number | undefined,
    name: string,
    shape: number[],
    shift?: number,
  ): void {
    const tensor = this.take(name, shape);
    if (!tensor) return;
    const info = { name: weightName(group, layer), group, layer, rows: tensor.rows, cols: tensor.cols };
    const matches: Match<WeightGroup | VectorGroup>[] = shape.length === 1 ? this.vectors : this.matrices;
    matches.push({ info, tensor, shift });
  }

  private take(name: string, shape: number[]): StoredTensor | undefined {
    this.unused.delete(name);
    let tensor = this.byName.get(name);
    if (tensor === null) return undefined;
    if (tensor?.joined && !tensor.joined.layer) this.byName.set(name, (tensor = tensor.joined.withShape(shape)));
    if (!tensor) {
      this.note('missing', `tensor ${name} is missing`);
    } else if (tensor.rowBytes === undefined || (shape.length === 1 && !isFloat(tensor))) {
      this.note(tensor.type, `tensor ${tensor.name} has the unsupported type ${tensor.type}`);
    } else if (tensor.cols !== shape.at(-1) || tensor.rows !== (shape.at(-2) ?? 1)) {
      const [got, wanted] = [tensor.shape.join(', '), shape.join(', ')];
      this.note('shape', `tensor ${tensor.name} has the shape [${got}], not [${wanted}]`);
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
