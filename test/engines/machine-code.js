// Reads what `--print-wasm-code` prints.

/** Each optimized function's name, and how many of its instructions use registers of 256 bits and of 128. */
export function functionsIn(printed) {
  return printed
    .split('--- WebAssembly code ---')
    .filter((code) => /^compiler: TurboFan/m.test(code))
    .map((code) => {
      const lines = code.split('\n');
      const wide = lines.filter((line) => /\bymm\d/.test(line)).length;
      const narrow = lines.filter((line) => /\bxmm\d/.test(line) && !/\bymm\d/.test(line)).length;
      // assembly/matmul/dense-tiles/denseTile<assembly/numbers/Four> becomes denseTile<Four>.
      const name = /^name: (.*)/m.exec(code)?.[1].replaceAll(/[\w/-]+\//g, '');
      return { name, wide, narrow };
    });
}
