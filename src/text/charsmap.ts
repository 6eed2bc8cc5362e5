// SentencePiece's table of replacements, of which the library ignores the contents and applies NFKC instead.
//
// Layout: a 32-bit size in bytes, a double-array trie of that size, and then the replacements, each ended by a zero.
// The trie is keyed by UTF-8. A node's child for a byte is at `base ^ byte`, and holds that byte as its label.

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** A character with the marks that combine with it. It is a grapheme wherever that is shorter than 6 bytes. */
const CLUSTER = /\r\n|(?:[^\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|\p{Join_Control})[\p{Gr_Ext}\p{Mc}\p{EMod}\u200d]*|[^]/gu;
const MAX_CLUSTER_BYTES = 5;

interface Match {
  /** In bytes. */
  length: number;
  replacement: string;
}

export class Charsmap {
  private readonly nodes: DataView;
  private readonly replacements: Uint8Array;

  constructor(table: Uint8Array) {
    const size = table.length < 4 ? 0 : new DataView(table.buffer, table.byteOffset).getUint32(0, true);
    if (size < 4 || 4 + size >= table.length) throw new Error('its precompiled_charsmap is damaged');
    this.nodes = new DataView(table.buffer, table.byteOffset + 4, size);
    this.replacements = table.subarray(4 + size);
  }

  /** As SentencePiece and llama.cpp do: the longest match at each place. */
  replaceLongest(text: string): string {
    const bytes = encoder.encode(text);
    let [result, copied] = ['', 0];
    for (let at = 0; at < bytes.length;) {
      const match = this.matches(bytes, at).at(-1);
      if (match) result += decoder.decode(bytes.subarray(copied, at)) + match.replacement;
      at += match?.length ?? 1;
      if (match) copied = at;
    }
    return result + decoder.decode(bytes.subarray(copied));
  }

  /** As the Rust tokenizers do: the shortest match stands for the whole of a short cluster. */
  replaceClusters(text: string): string {
    const known = new Map<string, string>();
    const replaced = (part: string) => this.matches(encoder.encode(part), 0)[0]?.replacement;
    return text.replace(CLUSTER, (cluster) => {
      if (!known.has(cluster)) {
        const whole = encoder.encode(cluster).length <= MAX_CLUSTER_BYTES ? replaced(cluster) : undefined;
        known.set(cluster, whole ?? Array.from(cluster, (character) => replaced(character) ?? character).join(''));
      }
      return known.get(cluster)!;
    });
  }

  /** The keys that begin at `start`, shortest first. */
  private matches(bytes: Uint8Array, start: number): Match[] {
    const node = (index: number) => (4 * index < this.nodes.byteLength ? this.nodes.getUint32(4 * index, true) : 0);
    const base = (packed: number) => (packed >>> 10) << (packed & 0x200 ? 8 : 0);
    const matches: Match[] = [];
    for (let at = start, index = base(node(0)); bytes[at] > 0; at++) {
      const child = node((index ^= bytes[at]));
      if ((child & 0x800000ff) !== bytes[at]) break;
      index ^= base(child);
      if (!(child & 0x100)) continue;
      // A key ends here, and the child for the byte zero says where its replacement is.
      const from = node(index) & 0x7fffffff;
      const replacement = decoder.decode(this.replacements.subarray(from, this.replacements.indexOf(0, from)));
      matches.push({ length: at + 1 - start, replacement });
    }
    return matches;
  }
}
