const BUSY_MS = 25;

/** Browsers delay nested timers by 4 ms, and by a second in a background tab, but not messages. */
function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    if (globalThis.setImmediate) return void globalThis.setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(undefined);
  });
}

/** Lets the event loop run now and then during long work, so that signals fire and pages paint. */
export class Pacer {
  private pausedAt = performance.now();

  /** Until a pause is due. */
  get msLeft(): number {
    return BUSY_MS - (performance.now() - this.pausedAt);
  }

  get due(): boolean {
    return this.msLeft < 0;
  }

  async pause(): Promise<void> {
    await nextTask();
    this.pausedAt = performance.now();
  }
}
