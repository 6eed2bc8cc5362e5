// Decides which rows go through the weights together.
//
// A sequence asks for its next rows only when its reader wants another token, and readers come back one by one. So before
// a pass the scheduler gives the event loop a turn, in which every reader that is ready asks. A reader that is not ready
// is simply not in that pass.
import type { Pacer } from '../pacer.js';
import type { Runner } from './runner.js';
import type { Sequence } from './sequence.js';
import type { Part, SharedPass } from './shared-pass.js';

/** Rows to run. They go in one pass if they are a reply's next step, and otherwise in as many as it takes. */
export interface Request extends Omit<Part, 'caches'> {
  isStep: boolean;
  /** A reply will probably ask again. */
  hasMore: boolean;
  signal: AbortSignal | undefined;
}

interface Job extends Request {
  sequence: Sequence;
  /** The count of rows that have run. */
  done: number;
  /** The count of passes that had ended when it began to wait. */
  since: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** A job's place in a pass. */
interface Seat extends Part {
  job: Job;
}

/** Prompts get this many rows of a pass in which replies take a step. Fewer would cost speed, and more would stall those. */
const PROMPT_ROWS = 32;
/**
 * A reader that awaits a timer or a write comes back just too late, and would then miss every other pass. So a pass waits
 * for the readers of the last: this long, and at most half as long as that pass took.
 */
const GRACE_MS = 2;
/** A reader that was waited for in vain is not waited for in this many of its steps. */
const STEPS_WITHOUT_GRACE = 32;

export class Scheduler {
  private readonly jobs = new Map<Sequence, Job>();
  private isRunning = false;
  private passes = 0;
  private expected: Sequence[] = [];
  private graceMs = 0;
  private readonly stepsWithoutGrace = new WeakMap<Sequence, number>();

  constructor(
    private readonly runner: Runner,
    private readonly pass: SharedPass,
    private readonly pacer: Pacer,
  ) {}

  /** Resolves when all the rows have run. A sequence has one request at a time. */
  submit(sequence: Sequence, request: Request): Promise<void> {
    return new Promise((resolve, reject) => {
      this.jobs.set(sequence, { ...request, sequence, done: 0, since: this.passes, resolve, reject });
      if (!this.isRunning) void this.runAll();
    });
  }

  private async runAll(): Promise<void> {
    this.isRunning = true;
    while (this.jobs.size > 0) {
      await this.gather();
      const began = performance.now();
      await this.serve(this.choose());
      this.graceMs = Math.min(GRACE_MS, (performance.now() - began) / 2);
    }
    this.isRunning = false;
  }

  private async gather(): Promise<void> {
    const expected = this.expected.splice(0);
    const isAway = (sequence: Sequence) => !this.jobs.has(sequence) && !sequence.disposed;
    // The caller may be about to start more sessions.
    await Promise.resolve();
    if (this.jobs.size >= this.runner.sequenceCount) return;
    await this.pacer.pause();
    const deadline = performance.now() + this.graceMs;
    while (expected.some(isAway) && performance.now() < deadline) await this.pacer.pause();
    for (const sequence of expected.filter(isAway)) this.stepsWithoutGrace.set(sequence, STEPS_WITHOUT_GRACE);
  }

  /** Those that have waited longest go first, and of those the steps, so nothing starves. */
  private choose(): Seat[] {
    const queue = [...this.jobs.values()].sort((a, b) => a.since - b.since || +b.isStep - +a.isStep);
    const { network, isLong, config } = queue[0].sequence;
    // A pass has one RoPE, and a watched session has a network of its own.
    const alike = queue.filter(({ sequence }) => sequence.network === network && sequence.isLong === isLong);
    let room = config.chunkLength;
    let promptRoom = alike.some(({ isStep }) => isStep) ? PROMPT_ROWS : room;
    return alike.flatMap((job) => {
      const left = job.ids.length - job.done;
      const rows = job.isStep ? left : Math.min(left, room, promptRoom);
      if (rows === 0 || rows > room) return [];
      room -= rows;
      if (!job.isStep) promptRoom -= rows;
      return this.seatOf(job, rows);
    });
  }

  private seatOf(job: Job, rows: number): Seat {
    const { sequence, ids, done, tree, picks } = job;
    const firstOutput = ids.length - job.outputs;
    const from = Math.max(done, firstOutput);
    const use: Part['use'] = (logits, first, best) => {
      if (this.isWaiting(job)) this.guard(job, () => job.use(logits, from - firstOutput + first, best));
    };
    const outputs = Math.max(done + rows - from, 0);
    return {
      job,
      caches: sequence.caches,
      ids: ids.slice(done, done + rows),
      slot: job.slot + done,
      tree,
      picks,
      outputs,
      use,
    };
  }

  /** Runs one pass. Whatever stops it, each job that is not to blame runs again, in a smaller company. */
  private async serve(chosen: readonly Seat[]): Promise<void> {
    const isWaiting = ({ job }: Seat) => this.isWaiting(job);
    this.dropCancelled();
    for (const { job, slot } of chosen.filter(isWaiting)) {
      this.guard(job, () => job.sequence.reserve(slot, job.ids.length - job.done));
    }
    const seats = chosen.filter(isWaiting);
    if (seats.length === 0) return;
    const { network, isLong } = seats[0].job.sequence;
    try {
      await this.pass.run(network, seats, isLong, () => {
        this.dropCancelled();
        if (!seats.every(isWaiting)) throw new Error('a session has left the pass');
      });
    } catch (error) {
      // A watcher must not see a step twice.
      if (!seats.every(isWaiting) || (!network.watcher && this.runner.reclaim(error))) return this.serve(seats);
      if (seats.length === 1) return this.fail(seats[0].job, error);
      for (const seat of seats) await this.serve([seat]);
      return;
    }
    this.passes++;
    for (const seat of seats.filter(isWaiting)) this.advance(seat);
  }

  private advance({ job, ids }: Seat): void {
    const { sequence } = job;
    sequence.steps++;
    job.done += ids.length;
    job.since = this.passes;
    if (job.done < job.ids.length) return;
    this.jobs.delete(sequence);
    job.resolve();
    const steps = this.stepsWithoutGrace.get(sequence) ?? 0;
    if (steps > 0) this.stepsWithoutGrace.set(sequence, steps - 1);
    else if (job.hasMore) this.expected.push(sequence);
  }

  private dropCancelled(): void {
    for (const job of this.jobs.values()) {
      if (job.signal?.aborted) this.fail(job, job.signal.reason);
      else if (job.sequence.disposed) this.fail(job, new TypeError('the session was disposed while it was running'));
    }
  }

  private isWaiting(job: Job): boolean {
    return this.jobs.get(job.sequence) === job;
  }

  /** An error in `work` ends this job alone. */
  private guard(job: Job, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(job, error);
    }
  }

  private fail(job: Job, error: unknown): void {
    this.jobs.delete(job.sequence);
    job.reject(error);
  }
}
