// The page's handle on a worker that holds one model. Each model has its own worker, because only ending a worker
// returns its memory to the device, and because the model in use must outlive a load that fails.
import type { Description, LoadRequest, Message, Outcome, ReplyRequest, Request, Update } from './messages.js';

export class RunningModel {
  description!: Description;
  private readonly worker = new Worker(new URL('chat-worker.js', import.meta.url), { type: 'module' });
  private abandon?: () => void;

  /** False if `close` came first. */
  async load(request: LoadRequest, onUpdate: (update: Update) => void): Promise<boolean> {
    const description = await this.ask<Description>(request, onUpdate);
    if (description) this.description = description;
    return description !== undefined;
  }

  /** Undefined if `close` came first. */
  reply(request: ReplyRequest, onUpdate: (update: Update) => void): Promise<Outcome | undefined> {
    return this.ask<Outcome>(request, onUpdate);
  }

  stop(): void {
    this.worker.postMessage({ kind: 'stop' } satisfies Request);
  }

  close(): void {
    this.worker.onmessage = null;
    this.worker.terminate();
    this.abandon?.();
  }

  private ask<Result>(request: Request, onUpdate: (update: Update) => void): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      this.abandon = () => resolve(undefined);
      this.worker.onerror = ({ message }) =>
        reject(new Error(`The page's worker failed: ${message ?? 'it did not load'}`));
      this.worker.onmessage = ({ data }: MessageEvent<Message>) => {
        if (data.kind === 'done') resolve(data.result as Result);
        else if (data.kind === 'failed') reject(new Error(data.message));
        else onUpdate(data);
      };
      this.worker.postMessage(request);
    });
  }
}
