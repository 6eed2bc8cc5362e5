// A GGUF file has room for few special ids, and chat models have many. Like llama.cpp, this knows the rest by text.
import type { GgufMetadata } from '../formats/gguf/header.js';

const ENDS_OF_TURN = [
  ...['<|eot_id|>', '<|eom_id|>', '<|eot|>', '<|im_end|>', '<|ifm|im_end|>', '<|end|>', '<end_of_turn>', '<turn|>'],
  ...['<|endoftext|>', '<|end_of_text|>', '</s>', '<eos>', '[EOS]', '<｜end▁of▁sentence｜>', '<end_of_utterance>'],
  ...['<EOT>', '_<EOT>', '[EOT]', '[e~[', '<|return|>', '<|call|>', '<|calls|>', '<|flush|>', '<|tool_response>'],
];

/** By the key that would hold its id: the tokens that end a file or a repository, for models that fill in code. */
const ENDS_OF_CODE = {
  fim_pad: ['<|fim_pad|>', '<fim-pad>', '<fim_pad>', '<PAD>', '[PAD]'],
  fim_rep: ['<|fim_repo|>', '<|repo_name|>', '<fim-repo>', '<REPO>', '<reponame>'],
  fim_sep: ['<|file_sep|>', '<|plamo:file_separator|>'],
};

/** The tokens around the code to fill in, which end nothing. */
const INFILL = {
  fim_pre: [
    '<|fim_prefix|>',
    '<fim-prefix>',
    '<fim_prefix>',
    '<｜fim▁begin｜>',
    '<PRE>',
    '▁<PRE>',
    '<|code_prefix|>',
    '<|prefix|>',
  ],
  fim_suf: [
    '<|fim_suffix|>',
    '<fim-suffix>',
    '<fim_suffix>',
    '<｜fim▁hole｜>',
    '<SUF>',
    '▁<SUF>',
    '<|code_suffix|>',
    '<|suffix|>',
  ],
  fim_mid: [
    '<|fim_middle|>',
    '<fim-middle>',
    '<fim_middle>',
    '<｜fim▁end｜>',
    '<MID>',
    '▁<MID>',
    '<|code_middle|>',
    '<|middle|>',
  ],
};

/** By tokenizer.ggml.model, for the ids that a file does not state. */
const DEFAULT_IDS = new Map<unknown, Record<string, number>>([
  ['llama', { unknown: 0, bos: 1, eos: 2 }],
  ['bert', { unknown: 100, bos: 101, seperator: 102 }],
  ['t5', { eos: 1, unknown: 2 }],
]);

export class GgufSpecialTokens {
  private readonly tokens: unknown[];

  constructor(
    private readonly metadata: GgufMetadata,
    private readonly vocabSize: number,
  ) {
    const tokens = metadata['tokenizer.ggml.tokens'];
    this.tokens = Array.isArray(tokens) ? tokens : [];
  }

  /** That of `tokenizer.ggml.KIND_token_id`. Files spell "none" as an id past the vocabulary. */
  id(kind: string): number | undefined {
    return this.stated(kind) ?? DEFAULT_IDS.get(this.metadata['tokenizer.ggml.model'])?.[kind];
  }

  /** The ids that end a generation, EOS first. */
  ends(): number[] {
    const stated = ['eos', 'eot', 'eom', ...Object.keys(ENDS_OF_CODE)].flatMap((kind) => this.id(kind) ?? []);
    return [...new Set([...stated, ...this.endsOfTurn(), ...this.unstated(ENDS_OF_CODE)])];
  }

  /** The ids that are special by their text, even if the converter typed them as ordinary. */
  knownByText(): Set<number> {
    return new Set([...this.endsOfTurn(), ...this.unstated({ ...ENDS_OF_CODE, ...INFILL })]);
  }

  private stated(kind: string): number | undefined {
    const id = Number(this.metadata[`tokenizer.ggml.${kind}_token_id`]);
    return Number.isInteger(id) && id >= 0 && id < this.vocabSize ? id : undefined;
  }

  private find(texts: string[]): number[] {
    return texts.map((text) => this.tokens.indexOf(text)).filter((id) => id >= 0 && id < this.vocabSize);
  }

  private unstated(kinds: Record<string, string[]>): number[] {
    return Object.entries(kinds).flatMap(([kind, texts]) =>
      this.stated(kind) === undefined ? this.find(texts).slice(0, 1) : [],
    );
  }

  private endsOfTurn(): number[] {
    const has = (...texts: string[]) => this.find(texts).length > 0;
    const texts = new Set(ENDS_OF_TURN);
    if (this.metadata['tokenizer.ggml.pre'] === 'flint') texts.add('<|user|>').add('<|observation|>');
    // Where a reply has several channels, this ends only one of them.
    if (has('<|call|>', '<|calls|>') && has('<|return|>', '<|flush|>')) texts.delete('<|end|>');
    // In these vocabularies it is HTML.
    if (has('<|tool_response>', '<|plamo:eos|>', '<rfl:parameter name="')) texts.delete('</s>');
    return this.find([...texts]);
  }
}
