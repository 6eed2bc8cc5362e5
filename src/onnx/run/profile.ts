import { type Column, csvTable, markdownTable, textTable } from '../../common/table.js';
import type { ProfileRow } from '../../core/index.js';
import type { Node } from '../graph/graph.js';

/** One node's calls of one operation and route. */
export interface NodeProfileRow extends ProfileRow {
  /** A fused node has the name of the last node that it stands for. */
  node: string;
  operator: string;
}

export interface SessionProfileReport {
  /**
   * In the order in which they first ran. Each node also has a row whose `route` is 'javascript', with no counted work and
   * the time that it took outside the kernels.
   */
  readonly rows: NodeProfileRow[];
  toMarkdown(): string;
  toCSV(): string;
  /** An aligned table. */
  toString(): string;
}

const COLUMNS: Column<NodeProfileRow>[] = [
  ...(['node', 'operator', 'op', 'route', 'calls'] as const).map((key) => ({
    title: key,
    value: (row: NodeProfileRow) => row[key],
  })),
  { title: 'ms', value: (row) => row.ms, display: (row) => row.ms.toFixed(3) },
  { title: 'logical ops', value: (row) => row.logical.core + row.logical.bias },
  { title: 'FLOPs', value: (row) => row.flops.total },
  { title: 'int ops', value: (row) => row.intOps },
  { title: 'bytes', value: (row) => row.bytes },
];

const inJavaScript = (ms: number): ProfileRow => ({
  ...{ op: '', route: 'javascript', calls: 1, ms, intOps: 0, bytes: 0, exact: true },
  logical: { core: 0, bias: 0 },
  flops: { core: 0, bias: 0, dequant: 0, quantize: 0, other: 0, total: 0 },
});

/** Adds up the numbers of two rows of one kind. */
function merged<Item>(a: Item, b: Item): Item {
  if (typeof a === 'number') return (a + (b as number)) as Item;
  if (typeof a !== 'object') return a && b;
  return Object.fromEntries(Object.entries(a!).map(([key, part]) => [key, merged(part, b[key as keyof Item])])) as Item;
}

export class Profiler {
  private readonly nodes = new Map<Node, Map<string, NodeProfileRow>>();

  add(node: Node, calls: ProfileRow[], ms: number): void {
    const rows = this.nodes.get(node) ?? new Map<string, NodeProfileRow>();
    this.nodes.set(node, rows);
    for (const call of [...calls, inJavaScript(calls.reduce((left, call) => left - call.ms, ms))]) {
      const [key, row] = [`${call.op} ${call.route}`, { node: node.name, operator: node.op, ...call }];
      rows.set(key, rows.has(key) ? merged(rows.get(key)!, row) : row);
    }
  }

  report(): SessionProfileReport {
    const rows = [...this.nodes.values()].flatMap((ofNode) => [...ofNode.values()]);
    return {
      rows,
      toMarkdown: () => markdownTable(COLUMNS, rows),
      toCSV: () => csvTable(COLUMNS, rows),
      toString: () => textTable(COLUMNS, rows),
    };
  }
}
