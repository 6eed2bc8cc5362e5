// Gives the kernels control of their own shape, in source that TypeScript's tools still parse:
// - a function under a `// @inline` line is always inlined, and no other is, but for reading or writing a field;
// - a function under a `// @ordered` line is spared the optimizer's passes that move work past a branch;
// - a loop bounded by `unrolled(N)` is unrolled: see unroll.js;
// - an array made by `vectors(N)` is kept in locals: see vector-arrays.js.
import { Node, NodeKind } from 'assemblyscript';
import { Transform } from 'assemblyscript/transform';
import { checkMarks, isMarked, isOurs, walk } from './syntax.js';
import { unrollLoops } from './unroll.js';
import { scalarizeVectorArrays } from './vector-arrays.js';

const FUNCTIONS = [NodeKind.FunctionDeclaration, NodeKind.MethodDeclaration];

function markInline(source) {
  const marked = [...walk(source)].filter((node) => FUNCTIONS.includes(node.kind) && isMarked(node, 'inline'));
  checkMarks(source, 'inline', marked, 'a function');
  for (const declaration of marked) {
    const { range } = declaration;
    const inline = Node.createDecorator(Node.createIdentifierExpression('inline', range), null, range);
    declaration.decorators = [...(declaration.decorators ?? []), inline];
  }
}

/**
 * They would give each step locals of its own, which compresses badly, move a sum past a fence, part two stores that V8 is to
 * join, and keep a loaded vector until it spills.
 */
const REORDERING_PASSES = ['ssa-nomerge', 'code-pushing', 'code-folding', 'local-cse'];

/** The internal names of a file's `// @ordered` functions. */
function orderedIn(source) {
  const marked = source.statements.filter((node) => FUNCTIONS.includes(node.kind) && isMarked(node, 'ordered'));
  checkMarks(source, 'ordered', marked, 'a function');
  return marked.map(({ name }) => `${source.internalPath}/${name.text}`);
}

export default class KernelTransform extends Transform {
  ordered = [];

  afterInitialize({ module }) {
    const runPasses = module.runPasses.bind(module);
    module.runPasses = (passes) => {
      const next = passes.findIndex((pass) => REORDERING_PASSES.includes(pass));
      if (next < 0) return runPasses(passes);
      runPasses(passes.slice(0, next));
      for (let index = 0; index < this.binaryen._BinaryenGetNumFunctions(module.ref); index++) {
        const func = this.binaryen._BinaryenGetFunctionByIndex(module.ref, index);
        const { name, base } = this.binaryen.getFunctionInfo(func);
        if (!base && !this.ordered.includes(name.split('<')[0])) runPasses([passes[next]], func);
      }
      module.runPasses(passes.slice(next + 1));
    };
  }

  afterParse({ sources }) {
    for (const source of sources.filter(isOurs)) {
      markInline(source);
      this.ordered.push(...orderedIn(source));
      scalarizeVectorArrays(source, sources);
      unrollLoops(source, sources);
    }
  }

  // Small inner functions get their own register allocation, and engines swap in optimized code between their calls.
  afterCompile(module) {
    for (let index = 0; index < module.getNumFunctions(); index++) {
      const { name } = this.binaryen.getFunctionInfo(module.getFunctionByIndex(index));
      if (/#[gs]et:/.test(name)) continue;
      this.binaryen.setPassArgument('no-inline', name);
      module.runPasses(['no-inline']);
    }
  }
}
