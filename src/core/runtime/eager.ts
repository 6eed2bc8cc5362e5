import { CommandList, type Workspace } from './commands.js';
import type { Runtime } from './runtime.js';

/** Most calls have one or two commands. One that has more runs them whenever the list is full. */
const LIST_BYTES = 1024;

/** The workspace of calls outside a plan: their commands run at once, and their temporaries go back to the heap. */
export class EagerWorkspace implements Workspace {
  readonly list: CommandList;
  /** Address and size of each temporary, oldest first. */
  private readonly temporaries: number[] = [];

  constructor(private readonly runtime: Runtime) {
    this.list = new CommandList(runtime.heap.allocate(LIST_BYTES), LIST_BYTES);
  }

  scratch(bytes: number): number {
    const address = this.runtime.heap.allocate(bytes);
    this.temporaries.push(address, bytes);
    return address;
  }

  constant(bytes: number): number {
    return this.scratch(bytes);
  }

  get mark(): number {
    return this.temporaries.length;
  }

  release(mark: number): void {
    const { temporaries, runtime } = this;
    while (temporaries.length > mark) {
      const bytes = temporaries.pop()!;
      const address = temporaries.pop()!;
      if (!runtime.disposed) runtime.heap.free(address, bytes);
    }
  }

  drain(): void {
    this.runtime.execute(this.list);
  }

  commit(): void {
    this.drain();
  }

  close(): void {
    this.list.clear();
    if (this.temporaries.length > 0) this.release(0);
  }
}
