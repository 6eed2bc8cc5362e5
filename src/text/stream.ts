const SPACE_BYTE = 32;

/** Turns the bytes of one token after another into whole characters. */
export class TextStream {
  // By default a decoder would drop a U+FEFF at the start.
  private readonly decoder = new TextDecoder('utf-8', { ignoreBOM: true });

  constructor(private dropsFirstSpace: boolean) {}

  push(bytes: Uint8Array): string {
    const skipped = this.dropsFirstSpace && bytes[0] === SPACE_BYTE ? 1 : 0;
    if (bytes.length > 0) this.dropsFirstSpace = false;
    return this.decoder.decode(bytes.subarray(skipped), { stream: true });
  }

  /** U+FFFD if the last character is not whole, and else nothing. */
  end(): string {
    return this.decoder.decode();
  }
}
