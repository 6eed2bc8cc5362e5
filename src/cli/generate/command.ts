import { Option, type Command } from 'commander';
import { CACHE_BITS, DEFAULT_CACHE_BITS } from '../../encodings/cache-widths.js';
import { commaList, integerFrom, oneOf, simdOption, threadsOption, wideVectorsOption } from '../options.js';
import {
  addStop,
  addVariable,
  parseLookahead,
  parsePenalty,
  parseQuantize,
  parseShare,
  parseTemperature,
  parseText,
} from './flags.js';
import type { GenerateFlags } from './run.js';

export function addGenerateCommand(program: Command): void {
  program
    .command('generate')
    .description('stream text from a language model')
    .requiredOption('--model <source>', 'GGUF file or Hugging Face folder: path, URL, owner/name[/file.gguf]')
    .option('--prompt <text>', 'the text to continue, or with --chat the question; "-" reads standard input', parseText)
    .addOption(
      new Option('--ids <list>', 'token ids in place of a prompt; prints ids')
        .argParser(commaList(integerFrom(0)))
        .conflicts(['prompt', 'chat', 'system', 'var', 'parseSpecial']),
    )
    .option('--chat', "put the prompt through the model's chat template")
    .addOption(
      new Option('--system <text>', 'a system message; implies --chat').argParser(parseText).implies({ chat: true }),
    )
    .addOption(
      new Option(
        '--var <name=value>',
        'a chat template variable, as in enable_thinking=false; repeatable; implies --chat',
      )
        .argParser(addVariable)
        .implies({ chat: true }),
    )
    .option('--parse-special', 'read the likes of <|im_end|> in the prompt as special tokens, and not as text')
    .option('--stop <text>', 'end before this text, in which \\n is a line break; repeatable', addStop)
    .option('--max-tokens <count>', 'the most tokens to generate', integerFrom(1), 256)
    .option('--context <tokens>', "context length (default: 2048, or the model's maximum if less)", integerFrom(1))
    .option(
      '--cache-bits <bits>',
      `width of the KV cache, where smaller is quicker: ${CACHE_BITS.join(', ')}`,
      oneOf(CACHE_BITS),
      DEFAULT_CACHE_BITS,
    )
    .option('--quantize <bits[:block]>', 'quantize on load, as in 4, 8:64, 4:channel or IQ4_NL', parseQuantize)
    .addOption(new Option('--recipe <file>', 'quantize on load by a JSON recipe').conflicts('quantize'))
    .addOption(
      new Option('--activations <form>', 'activations of quantized layers')
        .choices(['int8-block', 'int8-row', 'f32'])
        .default('int8-block'),
    )
    .option('--model-sampling', "sample as the model's own files say; the flags below override them")
    .option('--temperature <number>', '0, the default, always takes the likeliest token', parseTemperature)
    .option('--top-k <count>', 'sample among this many of the likeliest tokens', integerFrom(0))
    .option('--top-p <share>', 'sample among the likeliest tokens with this much probability', parseShare)
    .option('--min-p <share>', "sample among the tokens with this share of the likeliest one's chance", parseShare)
    .option('--repetition-penalty <number>', 'above 1 discourages tokens that have occurred; try 1.1', parsePenalty)
    .option(
      '--logprobs <count>',
      'print a line of JSON for each token, with this many of the likeliest',
      integerFrom(0),
    )
    .option('--seed <integer>', 'seed for sampling (default: random)', integerFrom(0, 2 ** 32 - 1))
    .option(
      '--lookahead [ngram,window,branches]',
      'guess ahead: adaptively if alone, or in a fixed shape such as 4,5,3',
      parseLookahead,
    )
    .addOption(threadsOption())
    .addOption(simdOption())
    .addOption(wideVectorsOption())
    .option('--profile', 'end with the time and work of each route')
    .action(async (flags: GenerateFlags) => (await import('./run.js')).generate(flags));
}
