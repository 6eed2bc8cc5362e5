// Small vocabularies in which the tokens of a sample text show how it was cut.
import { TOKENS } from './models.js';

export const SAMPLE =
  " I'LL zq it's  12345 ½٣ camelCase,(É)e\u0301 ΣΑΣ...\n\n\t日本の𠀀한국。 \uFEFF\u0085`a`/\r\n+=😀 हिन्दी ｶﾞﬁ[\u200c   ";

export const SPELLINGS = {
  bytes: (text) => Array.from(Buffer.from(text), (byte) => TOKENS[byte]),
  sentencePiece: (text) => [...text.replaceAll(' ', '▁')],
};
const BYTE_TOKENS = TOKENS.slice(0, 256).map((_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
export const MARKERS = ['<unk>', '<s>', '</s>'];

/** A BPE in which each stretch of the sample grows from its left, so that words tend to become one token. */
export function sampleBpe(spelling) {
  const characters = SPELLINGS[spelling](SAMPLE.replace('zq', 'z q').replace('😀', ''));
  const alphabet = spelling === 'bytes' ? TOKENS.slice(0, 256) : [...BYTE_TOKENS, ...characters];
  // No merge makes the last, so it is found only where whole words are looked up.
  const tokens = new Set([...MARKERS, ...alphabet, SPELLINGS[spelling](' zq').join('')]);
  const merges = [];
  for (let start = 0; start < characters.length; start++) {
    for (let end = start + 1; end < Math.min(start + 9, characters.length); end++) {
      const left = characters.slice(start, end).join('');
      if (!tokens.has(left + characters[end])) merges.push(`${left} ${characters[end]}`);
      tokens.add(left + characters[end]);
    }
  }
  return { tokens: [...tokens], merges };
}

/** SentencePiece's table of replacements, with a block of 256 slots for the children of each node. */
export function charsmap(replacements) {
  const nodes = new Uint32Array(256 * 32);
  const bases = new Map([['', 256]]);
  nodes[0] = 256 << 10;
  let texts = Buffer.alloc(0);
  for (const [key, replacement] of Object.entries(replacements)) {
    let [path, slot] = ['', 0];
    for (const byte of Buffer.from(key)) {
      slot = bases.get(path) ^ byte;
      path += `${byte},`;
      if (!bases.has(path)) bases.set(path, 256 * (bases.size + 1));
      nodes[slot] |= ((bases.get(path) ^ slot) << 10) | byte;
    }
    nodes[slot] |= 256;
    nodes[bases.get(path)] = 2 ** 31 + texts.length;
    texts = Buffer.concat([texts, Buffer.from(`${replacement}\0`)]);
  }
  return Buffer.concat([Buffer.from(Uint32Array.of(nodes.byteLength).buffer), Buffer.from(nodes.buffer), texts]);
}

export const CHARSMAP = charsmap({ 'e\u0301': 'é', ｶ: 'カ', ｶﾞ: 'ガ', ﬁ: 'fi', '\n': ' ', '\uFEFF': '', É: 'E' });

/** Tokens and their scores. */
export const UNIGRAM = Object.entries({
  ...{ '<s>': 0, '<pad>': 0, '</s>': 0, '<unk>': 0, '▁': -2, '▁it': -3, '▁i': -1, "t's": -2.5, "'s": -1, s: -3, t: -3 },
  ...{ é: -4, e: -4, E: -4, カ: -5, ガ: -5, fi: -5, '<': -6, '>': -6, '/': -6, '😀': -6, a: -4, '▁a': -4, '<mask>': 0 },
});

export const WORD_PIECES = [
  ...[
    '[PAD]',
    '[UNK]',
    '[CLS]',
    '[SEP]',
    '[MASK]',
    'i',
    'I',
    "'",
    'll',
    'it',
    's',
    'camel',
    '##case',
    '##Case',
    'e',
    'É',
  ],
  ...['σασ', '.', '日', '𠀀', '日本', 'ᄒ', '##ᅡ', '##ᆫ', '##ᄀ', '##ᅮ', '##ᆨ', 'a', '`', '123', '##45', '<', '>', '/'],
];
