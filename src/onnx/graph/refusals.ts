import { printable } from '../../common/table.js';

/** A model has operators, types or attributes that we cannot run. */
export class UnsupportedGraphError extends Error {
  override name = 'UnsupportedGraphError';

  constructor(
    label: string,
    /** Each thing that stands in the way, and the names of the nodes or tensors that have it. */
    readonly unsupported: { what: string; where: string[] }[],
  ) {
    const lines = unsupported.map(({ what, where: [first, ...more] }) =>
      printable(`- ${what} (${first}${more.length > 0 ? ` and ${more.length} more` : ''})`),
    );
    super([`cannot run ${label}, which has:`, ...lines].join('\n'));
  }
}

export class Refusals {
  private readonly places = new Map<string, string[]>();

  add(what: string, where: string): undefined {
    if (!this.places.get(what)?.push(where)) this.places.set(what, [where]);
  }

  throwIfAny(label: string): void {
    const unsupported = [...this.places].map(([what, where]) => ({ what, where }));
    if (unsupported.length > 0) throw new UnsupportedGraphError(label, unsupported);
  }
}
