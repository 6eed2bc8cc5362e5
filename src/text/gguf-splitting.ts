// A GGUF file says how text is cut into words only by a name, tokenizer.ggml.pre. These are llama.cpp's meanings of the
// names, with its departures from the original tokenizers: it tells case only in ASCII, and never normalizes to NFC.
import {
  BLANKS,
  CONTRACTION,
  DIGIT,
  GPT2_WORDS,
  gpt4Words,
  LEAD,
  LINES_AND_BLANKS,
  QWEN2_WORDS,
  SYMBOLS,
} from './word-patterns.js';

export interface Splitting {
  /** Each cuts the pieces that the one before left. */
  patterns: string[];
  /** A word that is a token is taken whole, whatever the merges would make of it. */
  takesWholeWords?: boolean;
  /** True holds unless the file says otherwise. */
  addsBos?: boolean | 'always';
  /** How tokens are spelt, if not byte by byte: as in SentencePiece, or just as in the text. */
  spelling?: 'sentencePiece' | 'plain';
  /** Patterns, and what replaces each before the text is cut. */
  rewrites?: [string, string][];
  isLowercase?: boolean;
}

const r = String.raw;

const TRIPLES = r`\p{N}{1,3}`;
const TRIPLES_FROM_RIGHT = r`\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))`;
const CJK = '[\u4e00-\u9fa5\u3040-\u30ff]+';
const LINES = r`[^\n]+|\n+`;
const SYMBOLS_AND_SLASHES = r`${SYMBOLS}[\r\n/]*`;
const PUNCTUATION = r`\p{P}$+<=>^~|`;
const ASCII_PUNCTUATION = '!-/:-@\\[-`{-~';
const BLOOM_WORDS = r` ?[^()|\s.,!?…。，、।۔،]+`;

const [NOT_LOWER, NOT_UPPER] = ['a-z', 'A-Z'].map((range) => r`(?:(?![${range}])[\p{L}\p{M}])`);
const casedWords = (ending = '') =>
  `${LEAD}${NOT_LOWER}*${NOT_UPPER}+${ending}|${LEAD}${NOT_LOWER}+${NOT_UPPER}*${ending}`;
const MARKED_WORDS = r`${LEAD}[\p{L}\p{M}]+${CONTRACTION}?`;

const GPT4_WORDS = gpt4Words();
const GPT4O_WORDS = gpt4Words({ word: casedWords(`${CONTRACTION}?`), symbols: SYMBOLS_AND_SLASHES });
const tekkenWords = (number: string) => gpt4Words({ word: casedWords(), number, symbols: SYMBOLS_AND_SLASHES });

const DEEPSEEK_WORD = r`[${ASCII_PUNCTUATION}][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+`;
const DEEPSEEK_WORDS = r`${DEEPSEEK_WORD}[\r\n]*|${LINES_AND_BLANKS}`;
/** llama.cpp matches a class of ranges with all white space past ASCII replaced, so no such class holds any. */
const DEEPSEEK_SCRIPTS = r`(?:(?!\s)[\u0800-\u9fa5\uac00-\ud7ff])+`;
/** The letters that have a case in Unicode 13, but for those of mathematics and most of Georgian. */
const DEEPSEEK_LETTERS = r`(?:(?![\u10c6-\u10ff\u2d00-\u2d2d\ua78f-\uab6f\x{10500}-\x{10c7f}\x{10d00}-\x{1189f}\x{118e0}-\x{1e8ff}\u1c80-\u1c8f\u0560-\u0588])\p{LC}|\u0295)`;

const HAN = r`[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\x{20000}-\x{2a6df}\x{2a700}-\x{2ebef}\x{2f800}-\x{2fa1f}]`;
const ASIAN_SCRIPTS = r`[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf\u4e00-\ufaff\uff65-\uff9f]+`;
const JAIS_BLANKS = [512, 256, 128, 64, 32, 16, 8, 4, '1,2'].map((count) => r`\s{${count}}(?!\S)`).join('|');

const WHOLE = { takesWholeWords: true };
const WHOLE_WITH_BOS = { ...WHOLE, addsBos: true };

const TABLE: [names: string, patterns: string[], traits?: Omit<Splitting, 'patterns'>][] = [
  ['default', [`[${PUNCTUATION}]+`, GPT2_WORDS, r`\p{N}+`, '[0-9]{3}']],
  ['falcon', [`[${PUNCTUATION}\`]+`, GPT2_WORDS, '[0-9]{3}']],
  ['gpt-2 phi-2 mpt olmo jais trillion gigachat a.x-4.0 mellum exaone4 granite-docling', [GPT2_WORDS]],
  ['roberta-bpe modern-bert jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code', [GPT2_WORDS]],
  ['smollm starcoder refact command-r codeshell exaone minerva-7b mellum2', [DIGIT, GPT2_WORDS]],
  [
    'chameleon',
    ['<sentinel:[0-9]+>', 'IMGIMG[A-I]{1,4}Z', r`[\t\n]| {4}| {2}`, DIGIT, r`[\p{P}${ASCII_PUNCTUATION}]`, GPT2_WORDS],
    { addsBos: true },
  ],

  ['llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano', [GPT4_WORDS], WHOLE_WITH_BOS],
  ['smaug-bpe dbrx chatglm-bpe', [GPT4_WORDS]],
  ['glm4 glm5', [GPT4_WORDS], WHOLE],
  ['qwen2 deepseek-r1-qwen kormo f2llmv2 domyn-edge megrez stablelm2 hunyuan solar-open grok-2', [QWEN2_WORDS]],
  ['bailingmoe bailingmoe2 llada-moe', [QWEN2_WORDS]],
  ['laguna', [LINES, QWEN2_WORDS]],
  ['minicpm5', [TRIPLES, GPT4_WORDS], WHOLE],
  ['seed-coder', [gpt4Words({ number: DIGIT, symbols: SYMBOLS })]],
  ['ufakzeka', [gpt4Words({ word: r`${LEAD}\p{L}+`, number: DIGIT })]],
  ['jais-2', [gpt4Words({ blanks: r`\s*[\r\n]+|${JAIS_BLANKS}|\s` })]],
  ['k2-horizon', [gpt4Words({ word: r`${CONTRACTION}|'ſ|${LEAD}[\p{L}\p{M}\u200c\u200d]+` })]],
  ['kimi-k2', [gpt4Words({ word: r`${HAN}+|${LEAD}(?:(?!${HAN})\p{L})+${CONTRACTION}?` })]],
  [
    'qwen35',
    [
      gpt4Words({
        word: r`${CONTRACTION}|${LEAD}[\p{L}\p{M}]+`,
        number: DIGIT,
        symbols: r` ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*`,
      }),
    ],
  ],
  [
    'exaone-moe',
    [
      gpt4Words({
        word: r`${CONTRACTION}|${LEAD}\p{L}\p{M}*(?: ?\p{L}\p{M}*)*`,
        number: DIGIT,
        symbols: r`${SYMBOLS}[\r\n/]?`,
      }),
    ],
  ],

  ['tekken pixtral', [tekkenWords(DIGIT)], WHOLE_WITH_BOS],
  ['nemotron-3.5-embed', [tekkenWords(DIGIT)], { ...WHOLE_WITH_BOS, rewrites: [[r`(?<=[<\[])\u200c`, '']] }],
  ['tekken-num3', [tekkenWords(TRIPLES_FROM_RIGHT)], WHOLE_WITH_BOS],
  ['gpt-4o llama4 kanana2 talkie minimax-m2', [GPT4O_WORDS]],
  ['inkling2 granite-embed-multi-97m', [GPT4O_WORDS], WHOLE],
  [
    'tiny_aya cohere2moe',
    [r`\P{N}*${TRIPLES_FROM_RIGHT}|\P{N}+`, gpt4Words({ word: MARKED_WORDS, symbols: SYMBOLS_AND_SLASHES })],
  ],
  ['flint', [TRIPLES, CJK, r`${MARKED_WORDS}| ?[\p{P}\p{S}]+[\r\n]*|${LINES_AND_BLANKS}`]],
  [
    'youtu',
    [
      `[가-힣ㄱ-ㆎ]+|[！…“”‘’—：；，、-〿︰-﹏]+|[ㄅ-ㄯ]+|${CJK}`,
      gpt4Words({ word: MARKED_WORDS, number: DIGIT, symbols: SYMBOLS_AND_SLASHES }),
    ],
    WHOLE,
  ],

  [
    'deepseek-llm',
    [
      r`[\r\n]`,
      r`\s?${DEEPSEEK_LETTERS}+`,
      r`\s?[!-/:-~！-／：-～‘-‟、。]+`,
      r`(?<!\s)\s+\z`,
      DEEPSEEK_SCRIPTS,
      r`\p{N}+`,
    ],
  ],
  ['deepseek-coder', [r`[\r\n]`, r`\s?\p{L}+`, r`\s?\p{P}+`, DEEPSEEK_SCRIPTS, DIGIT]],
  ['deepseek-v3 hunyuan-dense hy_v4 joyai-llm', [TRIPLES, CJK, DEEPSEEK_WORDS]],
  ['spark2_5', [TRIPLES, CJK, r`${DEEPSEEK_WORD}|[\r\n]|${BLANKS}`, DIGIT]],
  ['afmoe', [r`\P{N}*${TRIPLES_FROM_RIGHT}|\P{N}+`, ASIAN_SCRIPTS, DEEPSEEK_WORDS]],

  ['bloom poro-chat gpt3-finnish', [BLOOM_WORDS]],
  ['viking', [BLOOM_WORDS, DIGIT]],
  ['superbpe', [r`\p{N}+`, '(?=(?:[0-9]{3})+(?![0-9]))']],
  ['zonos3', [r`${TRIPLES}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)`]],

  ['gemma4 granite-embed-multi-311m', [LINES], { spelling: 'sentencePiece', addsBos: 'always' }],
  ['sarvam-moe domyn-small', [LINES], { spelling: 'sentencePiece' }],
  ['mmbert', [r`\n+|▁[^▁\n]*`], { spelling: 'sentencePiece', rewrites: [[r`^(?=[^\n ▁])`, ' ']] }],
  ['whitespace', [r`\S+`], { spelling: 'plain' }],
  ['soprano', [DIGIT, r`\s+|[\p{L}\p{N}_]+`], { spelling: 'plain', rewrites: [[r`\s+`, ' ']], isLowercase: true }],
];

export const SPLITTINGS: ReadonlyMap<string, Splitting> = new Map(
  TABLE.flatMap(([names, patterns, traits]) =>
    names.split(' ').map((name) => [name, { patterns, ...traits }] as const),
  ),
);
