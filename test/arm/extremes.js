// The extreme codes of every format, on all that reads weights: ARM takes codes of 8 bits in a way that x86 does not.
import { extremeProducts, multiply } from '../core/devices/products.js';

/** `reach` is the largest sum of one row's magnitudes, which no output exceeds. */
export function extremeResults(nk, ggmlBlock) {
  return extremeProducts(ggmlBlock).flatMap((product) => {
    const w = nk.pack(product.weights);
    const decoded = nk.dequantizeBlocks(w);
    const rows = Array.from({ length: w.rows }, (_, row) => decoded.subarray(row * w.cols, (row + 1) * w.cols));
    const reach = Math.max(...rows.map((row) => row.reduce((sum, weight) => sum + Math.abs(weight), 0)));
    const results = { matmul: multiply(nk, product) };
    if (product.activations === 'int8-block') {
      results['f32 activations'] = multiply(nk, { ...product, activations: 'f32' });
      results.gather = nk.gather(w, [w.rows - 1, 0]);
      if (product.x.length === w.cols) results.dequantizeBlocks = decoded;
    }
    w.dispose();
    return Object.entries(results).map(([name, values]) => ({ label: `${product.label}: ${name}`, values, reach }));
  });
}
