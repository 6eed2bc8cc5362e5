/** A model's tokenizer as its files describe it, not yet built. */
export interface Vocabulary {
  /** What tokenizer.json would hold. */
  definition?: () => object;
  /** Why there is no definition. */
  lack?: string;
  /** Whether text starts with BOS. Undefined leaves it to the definition's post-processor. */
  addsBos?: boolean;
  bosToken?: number;
  /** BOS and EOS as chat templates spell them. */
  bosText?: string;
  eosText?: string;
  chatTemplate?: string;
}

/** Cuts text before and after each match. */
export const isolate = (pattern: string): object => ({
  type: 'Split',
  pattern: { Regex: pattern },
  behavior: 'Isolated',
  invert: false,
});
