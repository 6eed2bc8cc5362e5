import { writeFile } from 'node:fs/promises';
import { floatTensor, ggufMetadata, ggufName, ggufPieces, randomBlocks } from './models-gguf.js';
import { tensorShapes } from './models.js';

export const LLAMA_3_2_1B = {
  model_type: 'llama',
  hidden_size: 2048,
  intermediate_size: 8192,
  num_hidden_layers: 16,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  head_dim: 64,
  vocab_size: 128256,
  max_position_embeddings: 131072,
  rms_norm_eps: 1e-5,
  rope_theta: 500000,
  tie_word_embeddings: true,
};

/** A GGUF file of random weights, typed as llama.cpp types a Q4_0 file: a Q6_K embedding, and Q4_0 layers. */
export async function writeShapedGguf(path, config) {
  const made = new Map();
  const ones = (length) => floatTensor([length], new Float32Array(length).fill(1));
  const tensors = Object.entries(tensorShapes(config)).map(([name, shape]) => {
    const type = name.includes('embed') ? 'Q6_K' : 'Q4_0';
    // Tensors of one shape share their bytes, which makes the file quick to write.
    const key = `${type} ${shape}`;
    if (!made.has(key)) made.set(key, shape.length === 2 ? randomBlocks(type, shape) : ones(shape[0]));
    return [ggufName(name), made.get(key)];
  });
  const all = { 'rope_freqs.weight': ones(config.head_dim / 2), ...Object.fromEntries(tensors) };
  await writeFile(path, ggufPieces({ metadata: ggufMetadata(config), tensors: all }));
}
