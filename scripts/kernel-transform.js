// Gives the kernels control of their own shape, in source that TypeScript's tools still parse:
// - a function under a `// @inline` line is always inlined, and no other is, but for reading a field;
// - `for (let i = 0; i < unrolled(N); i++)` becomes N copies of its body, each with a constant `i`.
import { CommonFlags, Node, NodeKind, SourceKind } from 'assemblyscript';
import { Transform } from 'assemblyscript/transform';

const INLINE_MARK = /\/\/ @inline\s*$/;

function markInline(declaration) {
  const { range } = declaration;
  if (!INLINE_MARK.test(range.source.text.slice(0, range.start))) return;
  declaration.decorators = [Node.createDecorator(Node.createIdentifierExpression('inline', range), null, range)];
}

function unroll({ initializer, condition, body, range }) {
  const [{ name, type }] = initializer.declarations;
  const copies = Array.from({ length: Number(condition.right.args[0].range.toString()) }, (_, index) => {
    const value = Node.createIntegerLiteralExpression(globalThis.i64_new(index), range);
    const counter = Node.createVariableDeclaration(name, null, CommonFlags.Const, type, value, range);
    return Node.createBlockStatement([Node.createVariableStatement(null, [counter], range), body], range);
  });
  // A loop that runs once gives `break` its meaning.
  return Node.createDoStatement(Node.createBlockStatement(copies, range), Node.createFalseExpression(range), range);
}

function rewrite(node) {
  if (Array.isArray(node)) return node.map(rewrite);
  if (!(node instanceof Node)) return node;
  for (const key of Object.keys(node)) node[key] = rewrite(node[key]);
  if (node.kind === NodeKind.FunctionDeclaration || node.kind === NodeKind.MethodDeclaration) markInline(node);
  return node.kind === NodeKind.For && node.condition?.right?.expression?.text === 'unrolled' ? unroll(node) : node;
}

export default class KernelTransform extends Transform {
  afterParse({ sources }) {
    for (const source of sources) {
      if (source.sourceKind <= SourceKind.UserEntry) source.statements = rewrite(source.statements);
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
