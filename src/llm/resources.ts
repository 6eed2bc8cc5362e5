/** Handles that are freed together. */
export class Resources {
  private readonly handles = new Set<{ dispose(): void }>();
  disposed = false;

  add<T extends { dispose(): void }>(handle: T): T {
    this.handles.add(handle);
    return handle;
  }

  forget(handle: { dispose(): void }): void {
    this.handles.delete(handle);
  }

  /** The newest first, so that kernels outlive what they hold. */
  dispose(): void {
    this.disposed = true;
    for (const handle of [...this.handles].reverse()) handle.dispose();
    this.handles.clear();
  }
}
