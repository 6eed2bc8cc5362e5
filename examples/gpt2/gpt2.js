// GPT-2, which the runner does not know, as an engine of its own on the kernels. One plan runs each token.
import { readModel } from 'nibblekit/llm';

/** The weights by name. Only the layers' matrices are quantized, and only with `bits`. */
async function readWeights(nk, source, bits) {
  async function read({ config, tensors }) {
    const weights = {};
    for (const tensor of tensors.values()) {
      const name = tensor.name.replace(/^transformer\./, '');
      // Old checkpoints also hold the causal mask.
      if (/\.attn\.(masked_)?bias$/.test(name)) continue;
      const data = await tensor.floats();
      const [rows, cols] = tensor.shape;
      if (cols === undefined) weights[name] = nk.tensor(data);
      else if (!name.startsWith('h.')) weights[name] = nk.pack({ rows, cols, data });
      // A layer's matrices are stored as [inputs, outputs].
      else if (bits) weights[name] = nk.pack(nk.quantizeBlocks(data, { bits, cols: rows, transposed: true }));
      else weights[name] = nk.pack({ rows: cols, cols: rows, data, transposed: true });
    }
    return { config, weights };
  }
  return readModel(source, read, { kernels: nk });
}

/** `next(token)` appends a token, and gives a view of the logits after it. `nk.dispose()` frees everything. */
export async function loadGpt2(nk, source, { bits } = {}) {
  const { config, weights } = await readWeights(nk, source, bits);
  const { n_embd: width, n_head: heads, n_layer: layers, n_positions: capacity, layer_norm_epsilon: eps } = config;
  const [id, position] = [0, 0].map(() => nk.tensor(1, { type: 'i32' }));
  const [residual, hidden, attended] = [0, 0, 0].map(() => nk.tensor(width));
  const [wide, activated] = [0, 0].map(() => nk.tensor(config.n_inner ?? 4 * width));
  const [qkv, logits] = [nk.tensor(3 * width), nk.tensor(config.vocab_size)];
  const [q, k, v] = [0, 1, 2].map((part) => qkv.subarray(part * width, (part + 1) * width));
  const caches = Array.from({ length: layers }, () => nk.kvCache({ kvHeads: heads, headDim: width / heads, capacity }));

  const activations = bits ? 'int8-block' : 'f32';
  const linear = (name, x, out) =>
    nk.matmul(x, weights[`${name}.weight`], { bias: weights[`${name}.bias`], activations, out });
  /** Adds `hidden` to the residual stream, and puts the norm of that sum in its place. */
  const addAndNorm = (name) =>
    nk.layerNorm(hidden, weights[`${name}.weight`], { bias: weights[`${name}.bias`], eps, residual, out: hidden });

  const plan = nk.record(() => {
    nk.gather(weights['wte.weight'], id, { out: residual });
    nk.gather(weights['wpe.weight'], position, { out: hidden });
    caches.forEach((cache, layer) => {
      linear(`h.${layer}.attn.c_attn`, addAndNorm(`h.${layer}.ln_1`), qkv);
      nk.attention(q, nk.appendCache(cache, k, v), { heads, out: attended });
      linear(`h.${layer}.attn.c_proj`, attended, hidden);
      linear(`h.${layer}.mlp.c_fc`, addAndNorm(`h.${layer}.ln_2`), wide);
      linear(`h.${layer}.mlp.c_proj`, nk.gelu(wide, { approximate: 'tanh', out: activated }), hidden);
    });
    nk.matmul(addAndNorm('ln_f'), weights['lm_head.weight'] ?? weights['wte.weight'], { out: logits });
  });

  function next(token) {
    id.set([token]);
    position.set([caches[0].length]);
    plan.run();
    return logits.data;
  }
  return { config, next };
}
