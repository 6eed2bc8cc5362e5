// The hub's hashes, in hex: the SHA-256 of a large file (64 digits), or the git blob id of a small one (40 digits).
import { sha1 } from '@noble/hashes/legacy.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { hasDisk } from './disk.js';

export const isSha256 = (hash: string | undefined): boolean => hash?.length === 64;

/** `text` may be an ETag, with its quotes. */
export const hashIn = (text: string | null | undefined): string | undefined =>
  /^(?:W\/)?"?([\da-f]{40}|[\da-f]{64})"?$/i.exec(text ?? '')?.[1].toLowerCase();

interface Hasher {
  update(bytes: Uint8Array): Hasher;
  digest(): Uint8Array;
  /** Node's name and the library's for one method. */
  copy?(): Hasher;
  clone?(): Hasher;
}

/** Web Crypto cannot hash a stream. Node's own hashes use the CPU's SHA instructions, and are ten times as fast. */
const newHasher = (name: 'sha1' | 'sha256'): Hasher =>
  hasDisk() ? globalThis.process.getBuiltinModule('node:crypto').createHash(name) : { sha1, sha256 }[name].create();

const copyOf = (hasher: Hasher): Hasher => hasher.copy?.() ?? hasher.clone!();

/** The hash of a file up to some byte. It never changes, so hashing can go on from it more than once. */
export class Digest {
  private constructor(private readonly hashers: Hasher[]) {}

  /** Of no bytes yet, for comparing with `hash`. A git blob id covers the file's size too. */
  static start(hash: string, size: number): Digest {
    if (isSha256(hash)) return new Digest([newHasher('sha256')]);
    // A mirror's 40 digits may be the plain SHA-1, which proves as much.
    return new Digest([newHasher('sha1').update(new TextEncoder().encode(`blob ${size}\0`)), newHasher('sha1')]);
  }

  extended(bytes: Uint8Array): Digest {
    return new Digest(this.hashers.map((hasher) => copyOf(hasher).update(bytes)));
  }

  /** The hashes that a file which ends here may go by. */
  hashes(): string[] {
    return this.hashers.map((hasher) => bytesToHex(copyOf(hasher).digest()));
  }
}
