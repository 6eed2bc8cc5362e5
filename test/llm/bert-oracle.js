// transformers' BertModel in float64. It shares nothing with the embedder.
import { dot, pieces } from './oracle.js';

/** By the series with only positive terms, which is exact enough for any x. */
function erf(x) {
  let [term, sum] = [x, x];
  for (let n = 1; Math.abs(term) > 1e-17 * Math.abs(sum); n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

const add = (a, b) => a.map((value, i) => value + b[i]);

/** Each token's output. */
export function bertOutputs({ config, tensors }, ids) {
  const { hidden_size: width, num_attention_heads: heads } = config;
  const [weight, bias] = ['weight', 'bias'].map((ending) => (name) => tensors[`${name}.${ending}`].values);
  const linear = (name, x) => pieces(weight(name), x.length).map((row, i) => dot(x, row) + bias(name)[i]);
  function norm(name, x) {
    const centred = x.map((value) => value - x.reduce((a, b) => a + b) / width);
    const deviation = Math.sqrt(dot(centred, centred) / width + config.layer_norm_eps);
    return centred.map((value, i) => (value / deviation) * weight(name)[i] + bias(name)[i]);
  }
  const row = (table, index) => [...pieces(weight(`embeddings.${table}_embeddings`), width)[index]];

  let xs = ids.map((id, at) =>
    norm('embeddings.LayerNorm', add(add(row('word', id), row('token_type', 0)), row('position', at))),
  );
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const name = `encoder.layer.${layer}`;
    const [queries, keys, values] = ['query', 'key', 'value'].map((part) =>
      xs.map((x) => pieces(linear(`${name}.attention.self.${part}`, x), width / heads)),
    );
    xs = xs.map((x, at) => {
      const mixed = queries[at].flatMap((query, head) => {
        const shares = keys.map((key) => Math.exp(dot(query, key[head]) / Math.sqrt(query.length)));
        return query.map(
          (_, i) =>
            dot(
              shares,
              values.map((value) => value[head][i]),
            ) / shares.reduce((a, b) => a + b),
        );
      });
      const y = norm(`${name}.attention.output.LayerNorm`, add(x, linear(`${name}.attention.output.dense`, mixed)));
      const wide = linear(`${name}.intermediate.dense`, y).map((value) => (value * (1 + erf(value / Math.SQRT2))) / 2);
      return norm(`${name}.output.LayerNorm`, add(y, linear(`${name}.output.dense`, wide)));
    });
  }
  return xs;
}
