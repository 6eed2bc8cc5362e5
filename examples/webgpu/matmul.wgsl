// y[m, n] = bias[n] + the sum over k of x[m, k] * (code(n, k) - zeroPoint) * scale, for 4-bit codes.

struct Sizes { m: u32, rows: u32, cols: u32, blockSize: u32 }

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> codes: array<u32>;
@group(0) @binding(3) var<storage> scales: array<f32>;
@group(0) @binding(4) var<storage> zeroPoints: array<u32>;
@group(0) @binding(5) var<storage> bias: array<f32>;
@group(0) @binding(6) var<storage, read_write> y: array<f32>;

fn nibble(word: u32, index: u32) -> f32 {
  return f32(extractBits(word, 4 * (index % 8), 4));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let n = id.x;
  let m = id.y;
  if (n >= sizes.rows || m >= sizes.m) { return; }

  let blocks = (sizes.cols + sizes.blockSize - 1) / sizes.blockSize;
  let zeroPointsPerRow = blocks + blocks % 2;
  var total = bias[n];
  for (var block = 0u; block < blocks; block++) {
    let z = n * zeroPointsPerRow + block;
    let zeroPoint = nibble(zeroPoints[z / 8], z);
    let end = min((block + 1) * sizes.blockSize, sizes.cols);
    var sum = 0.0;
    for (var k = block * sizes.blockSize; k < end; k++) {
      let c = n * blocks * sizes.blockSize + k;
      sum += x[m * sizes.cols + k] * (nibble(codes[c / 8], c) - zeroPoint);
    }
    total += sum * scales[n * blocks + block];
  }
  y[m * sizes.rows + n] = total;
}
