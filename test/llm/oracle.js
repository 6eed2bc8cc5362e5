// The transformer of transformers' Llama and Qwen, token by token in float64. It shares nothing with the runner.

export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const pieces = (x, size) => Array.from({ length: x.length / size }, (_, i) => x.slice(i * size, (i + 1) * size));

/** `divisors` slow each rotary frequency, and `magnitude` scales the rotation: all that any RoPE scaling does. */
export function oracleLogits({ config, tensors }, ids, { divisors, magnitude = 1 } = {}) {
  const { head_dim: headDim, num_attention_heads: heads, num_key_value_heads: kvHeads } = config;
  const values = (name) => tensors[name]?.values;
  const linear = (name, x) =>
    pieces(values(`${name}.weight`), x.length).map((row, i) => dot(x, row) + (values(`${name}.bias`)?.[i] ?? 0));
  const norm = (name, x) => {
    const rms = Math.sqrt(dot(x, x) / x.length + config.rms_norm_eps);
    return values(`${name}.weight`) ? x.map((value, i) => (value / rms) * values(`${name}.weight`)[i]) : x;
  };
  const rotate = (head, position) =>
    head.map((value, i) => {
      const half = headDim / 2;
      const angle = position / config.rope_theta ** ((i % half) / half) / (divisors?.[i % half] ?? 1);
      return magnitude * (value * Math.cos(angle) + (i < half ? -head[i + half] : head[i - half]) * Math.sin(angle));
    });

  function attention(name, x, past) {
    const split = (part) => pieces(linear(`${name}.${part}_proj`, x), headDim);
    const rotated = (part) => split(part).map((head) => rotate(norm(`${name}.${part}_norm`, head), past.length));
    const queries = rotated('q');
    past.push({ k: rotated('k'), v: split('v') });
    const mixed = queries.flatMap((query, head) => {
      const shared = Math.floor((head * kvHeads) / heads);
      const weights = past.map(({ k }) => Math.exp(dot(query, k[shared]) / Math.sqrt(headDim)));
      const total = weights.reduce((a, b) => a + b);
      return query.map((_, i) => past.reduce((sum, { v }, t) => sum + weights[t] * v[shared][i], 0) / total);
    });
    return linear(`${name}.o_proj`, mixed);
  }

  function feedForward(name, x) {
    const up = linear(`${name}.up_proj`, x);
    const gated = linear(`${name}.gate_proj`, x).map((gate, i) => (gate / (1 + Math.exp(-gate))) * up[i]);
    return linear(`${name}.down_proj`, gated);
  }

  const caches = Array.from({ length: config.num_hidden_layers }, () => []);
  return ids.flatMap((id) => {
    let x = [...pieces(values('model.embed_tokens.weight'), config.hidden_size)[id]];
    const add = (change) => (x = x.map((value, i) => value + change[i]));
    caches.forEach((past, layer) => {
      const name = `model.layers.${layer}`;
      add(attention(`${name}.self_attn`, norm(`${name}.input_layernorm`, x), past));
      add(feedForward(`${name}.mlp`, norm(`${name}.post_attention_layernorm`, x)));
    });
    return linear(config.tie_word_embeddings ? 'model.embed_tokens' : 'lm_head', norm('model.norm', x));
  });
}
