// What transformers.js runs: onnxruntime-web on the int8 model, with mean pooling and normalizing in JavaScript.
import * as ort from 'onnxruntime-web';

ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'error';

const WIDTH = 384;

function meanOf(values, firstRow, rows) {
  const sum = new Float32Array(WIDTH);
  for (let row = firstRow; row < firstRow + rows; row++)
    for (let i = 0; i < WIDTH; i++) sum[i] += values[row * WIDTH + i];
  const norm = Math.hypot(...sum);
  return sum.map((value) => value / norm);
}

/** Gives a function from lists of token ids, padded into one batch, to their vectors. */
export async function loadPeer(modelBytes) {
  const session = await ort.InferenceSession.create(modelBytes);
  return async (texts) => {
    const longest = Math.max(...texts.map(({ length }) => length));
    const padded = (valueOf) => {
      const values = texts.flatMap((ids) =>
        Array.from({ length: longest }, (_, i) => (i < ids.length ? valueOf(ids[i]) : 0)),
      );
      return new ort.Tensor('int64', BigInt64Array.from(values, BigInt), [texts.length, longest]);
    };
    const feeds = { input_ids: padded((id) => id), attention_mask: padded(() => 1), token_type_ids: padded(() => 0) };
    const { data } = (await session.run(feeds)).last_hidden_state;
    return texts.map((ids, text) => meanOf(data, text * longest, ids.length));
  };
}
