import { type Command, Option } from 'commander';
import { ACTIVATIONS } from '../../tools/bench/choices.js';
import { DECODE_AND_PREFILL } from '../../tools/bench/plan.js';
import { commaList, formatOption, integerFrom, simdOption } from '../options.js';
import type { EstimateFlags } from './run.js';

export function addEstimateCommand(program: Command): void {
  program
    .command('estimate')
    .description("count the work of a model's matmuls: logical, on our route, and as ONNX Runtime estimates it")
    .argument('<model>', 'an ONNX or GGUF file, or a folder with safetensors, by path, URL or hub name')
    .option('--m <list>', 'rows of activations', commaList(integerFrom(0)), DECODE_AND_PREFILL)
    .addOption(
      new Option('--activations <form>', "for quantized weights (default: a node's own, or int8-block)").choices(
        ACTIVATIONS,
      ),
    )
    .addOption(simdOption())
    .addOption(formatOption())
    .action(async (model: string, flags: EstimateFlags) => (await import('./run.js')).estimate(model, flags));
}
