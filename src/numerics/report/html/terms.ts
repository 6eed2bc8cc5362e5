// The words of the report, for a reader who has only the report.
import type { NumericsReport } from '../experiments.js';

export function termsOf({ half, normSweep, custom, recipe, split }: NumericsReport): [term: string, meaning: string][] {
  const terms = {
    'Float model':
      'The model with its weights as published. Each variant reads the same text, and is compared with it.',
    'Mean KL':
      "The Kullback-Leibler divergence of a variant's chances for the next token from the float model's, in nats, averaged over the text. 0 means that they are the same, and lower is better.",
    'Top-1':
      'The share of positions at which a variant and the float model find the same token likeliest. Higher is better.',
    Perplexity:
      'How many tokens the model is in effect choosing among, on this text. Lower is better, but on a short text it is noisier than KL, and damage can lower it by chance.',
    MB: 'The size of the matrices, with their scales.',
    Sample: 'What the variant writes after the first few tokens of the text, always taking the likeliest token.',
    Quantizing:
      "Storing each weight as a small integer, with a scale for each block of weights. int4 has 4 bits a weight; Q4_0, IQ4_NL and the like are GGUF's formats, whose digit is the bits.",
    'Groups of matrices':
      'embedding turns tokens into vectors, and lm_head turns the last vector into chances for the next token. In each layer, q, k, v and o are the query, key, value and output of attention; w1, w3 and w2 are the gate, up and down of the feed-forward network. layers.3.q is the q of layer 3, counting from 0.',
    'First non-finite': 'The first operation whose result held a NaN or an infinity.',
    ...(recipe && {
      Recipe:
        'A choice of format for each matrix, made to fit a size. A uniform choice gives all the same one. Where the measured mix of formats lost to a uniform choice, the recipe is that choice.',
    }),
    ...(split && {
      Splitting:
        'Cutting a matrix into pieces before it is quantized, along its outputs (out axis) or inputs (in axis).',
    }),
    ...((half ?? normSweep ?? custom) && {
      'Half float':
        'A 16-bit float, or fp16. A result overflows if it is too large for one, and a row vanishes if all of it rounds to 0.',
      Headroom: "The largest half, 65504, divided by a layer's largest result. Below 1, that result overflows.",
      'Residual stream': 'The vector that passes from layer to layer, and to which each adds its result.',
      'Forms of the norm':
        'RMSNorm divides a vector by its root mean square. f32 does so in 32 bits. mean-square rounds every step to a half, the squares too. l2 multiplies by the root of the width and divides by the length, and l2-floor keeps that length above 0.',
    }),
  };
  return Object.entries(terms);
}
