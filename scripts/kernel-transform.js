// Gives the kernels control of their own shape, in source that TypeScript's tools still parse:
// - a function under a `// @inline` line is always inlined, and no other is, but for reading a field;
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

export default class KernelTransform extends Transform {
  afterParse({ sources }) {
    for (const source of sources.filter(isOurs)) {
      markInline(source);
      scalarizeVectorArrays(source, sources);
      unrollLoops(source, sources);
    }
  }

  // Small inner functions get their own register allocation, and engines swap in optimized code between their calls.
  afterCompile(module) {
    for (let index = 0; index < module.getNumFunctions(); index++) {
      const { name } = this.binaryen.getFunctionInfo(module.getFunctionByIndex(index));
      if (name.includes('#get:')) continue;
      this.binaryen.setPassArgument('no-inline', name);
      module.runPasses(['no-inline']);
    }
  }
}
