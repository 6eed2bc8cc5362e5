// Where models-setup.sh put the real model and the tools.
import { join } from 'node:path';

function prepared(...path) {
  const { NIBBLEKIT_MODELS: target } = process.env;
  if (!target) throw new Error('run `test/support/models-setup.sh TARGET`, and set NIBBLEKIT_MODELS=TARGET');
  return join(target, ...path);
}

/** The Hugging Face folder, or the GGUF file of a type such as q4_0. */
export const smollm2 = (type) => prepared('models', type ? `smollm2-${type}.gguf` : 'smollm2');

/** The folder of an embedding model, such as e5-small-v2. */
export const embedder = (name) => prepared('models', name);

/** python, llama-tokenize and so on. */
export const tool = (name) => prepared('py', 'bin', name);

/** llama.cpp's source, for its converter. */
export const llamaCppSource = () => prepared('llama.cpp');

/** The folder of the trained 260K-parameter Llama, with PyTorch's sensitivity.json. */
export function stories260k() {
  const { NIBBLEKIT_STORIES: folder } = process.env;
  if (!folder) throw new Error('set NIBBLEKIT_STORIES to the stories260k folder');
  return folder;
}

/** The Python libraries that own the formats of quantized checkpoints. */
export const quantizers = () => prepared('quantizers');
