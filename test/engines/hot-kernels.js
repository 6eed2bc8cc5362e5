// The functions that V8's 256-bit pass must widen. Add a kernel here once it is shaped for the pass.
//
//   name    matches the functions' names without their paths, such as denseTile<Four>. It must match at least one.
//   share   the least share of each one's vector instructions that use 256-bit registers. The default is 0.8.
//   builds  the default is both.
//
// When one fails, `node --trace-wasm-revectorize` says why the pass gave up.
export const HOT_KERNELS = [
  // The float matmul
  { name: /^denseTile</ },
  { name: /^expandKind</ },
  // Attention. The softmax's loops have a narrow copy for their last few keys, and build their constants in halves.
  { name: /^tile<(f32|i16|i8),/ },
  { name: /^(scaleScores|exponentiate)</, share: 0.25 },
  { name: /^(capScores|packValues)$/, share: 0.5 },
  { name: /^mergeRun$/, share: 0.15 },
  // The integer matmul. The tiles of the short form, <Two, One, ...>, are for ARM alone.
  { name: /^microKernel<(?!Two, ?One)/ },
  // Tables of levels are looked up with a swizzle, which the pass does not take.
  { name: /^unpack$/, share: 0.35 },
  { name: /^(writeTotals|findScales)$/, share: 0.25 },
];
