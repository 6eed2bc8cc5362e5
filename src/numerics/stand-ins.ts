// The stand-ins of one variant. Each is made when it is first used. Those that WebAssembly's memory has no room for
// take turns in one place, and are made again for each pass.
import type { Kernels, PackedMatrix } from '../core/index.js';
import { fingerprint } from './fingerprint.js';
import { StandIn, standInBytes } from './stand-in.js';
import type { MatrixPlan } from './variant.js';

/** 4 GiB, less room for the temporaries of calls and for gaps between allocations. */
export const USABLE_BYTES = 2 ** 32 - 2 ** 27;

interface Slot {
  original: PackedMatrix;
  plan: MatrixPlan;
  bytes: number;
  stays: boolean;
  made?: StandIn;
}

export class StandIns {
  private readonly slots = new Map<string, Slot>();
  private visitor: Slot | undefined;

  constructor(
    private readonly nk: Kernels,
    originals: ReadonlyMap<string, PackedMatrix>,
    plans: ReadonlyMap<string, MatrixPlan>,
    usableBytes = USABLE_BYTES,
  ) {
    const distinct: Slot[] = [];
    for (const [name, plan] of plans) {
      const original = originals.get(name)!;
      // Tied embeddings that are treated alike share one.
      let slot = distinct.find((other) => other.original === original && fingerprint(other.plan) === fingerprint(plan));
      if (!slot) distinct.push((slot = { original, plan, bytes: standInBytes(original, plan), stays: true }));
      this.slots.set(name, slot);
    }
    // The largest are the first to stay, since the place for visitors must hold the largest of them.
    let room = usableBytes - nk.memoryUsage().usedBytes;
    distinct.sort((a, b) => b.bytes - a.bytes);
    let visitorBytes = 0;
    distinct.forEach((slot, index) => {
      slot.stays = slot.bytes + (visitorBytes || (distinct[index + 1]?.bytes ?? 0)) <= room;
      if (slot.stays) room -= slot.bytes;
      else visitorBytes ||= slot.bytes;
    });
  }

  /** Valid until the next call. Undefined for a matrix that stays as it is. */
  get(name: string): StandIn | undefined {
    const slot = this.slots.get(name);
    if (!slot || slot.made) return slot?.made;
    if (!slot.stays) {
      if (this.visitor) release(this.visitor);
      this.visitor = slot;
    }
    return (slot.made = new StandIn(this.nk, slot.original, slot.plan));
  }

  dispose(): void {
    this.slots.forEach(release);
  }
}

function release(slot: Slot): void {
  slot.made?.dispose();
  slot.made = undefined;
}
