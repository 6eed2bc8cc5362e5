// What the build's transforms share for reading AssemblyScript's syntax tree.
import { CommonFlags, LIBRARY_PREFIX, LiteralKind, Node, NodeKind, Token } from 'assemblyscript';

export const isOurs = (source) => !source.normalizedPath.startsWith(LIBRARY_PREFIX);

/** An error that names the file and the line of a node. */
export function refusal({ range }, message) {
  return new Error(`${range.source.normalizedPath}:${range.source.lineAt(range.start)}: ${message}`);
}

/** A node and all that is under it, leaving out the subtrees that `skip` picks. */
export function* walk(node, skip = () => false) {
  if (!(node instanceof Node) || skip(node)) return;
  yield node;
  for (const child of Object.values(node).flat()) yield* walk(child, skip);
}

export const isName = (node, name) => node?.kind === NodeKind.Identifier && node.text === name;

/** Whether the line above a declaration is the comment `// @mark`. */
export function isMarked({ range }, mark) {
  const { text } = range.source;
  const lineStart = text.lastIndexOf('\n', range.start);
  return text.slice(text.lastIndexOf('\n', lineStart - 1) + 1, range.start).trim() === `// @${mark}`;
}

/** Refuses a file in which `// @mark` stands anywhere but above `marked` declarations, where it would do nothing. */
export function checkMarks(source, mark, marked, place) {
  const lines = new Set(marked.map(({ range }) => source.lineAt(range.start) - 1));
  source.text.split('\n').forEach((text, index) => {
    if (text.trim() === `// @${mark}` && !lines.has(index + 1)) {
      throw new Error(`${source.normalizedPath}:${index + 1}: // @${mark} must be on the line just above ${place}`);
    }
  });
}

const isIntegerConstant = (declaration) =>
  declaration.is(CommonFlags.Const) && /^[iu](32|64|size)$/.test(declaration.type?.range.toString() ?? 'i32');

/** The initializer of a module-level integer `const` that a file declares or imports. */
function findConstant(name, source, sources) {
  for (const { kind, declarations, internalPath } of source.statements) {
    const found = declarations?.find((declaration) => declaration.name.text === name);
    if (found && kind === NodeKind.Variable) return isIntegerConstant(found) && found.initializer;
    const origin = found && sources.find((other) => other.internalPath === internalPath);
    if (origin) return findConstant(found.foreignName.text, origin, sources);
  }
}

const OPERATORS = {
  [Token.Plus]: (a, b) => a + b,
  [Token.Minus]: (a, b) => a - b,
  [Token.Asterisk]: (a, b) => a * b,
  [Token.Slash]: (a, b) => Math.trunc(a / b),
};

/**
 * The value of an expression of integer literals, module-level constants and + - * /, or NaN. Every step must stay within
 * 0 to 2³¹, where the integer types agree. `isLocal` tells which names mean something else where the expression stands.
 */
export function constantValue(node, sources, isLocal = () => false) {
  const valueOf = (part) => constantValue(part, sources, isLocal);
  let value = NaN;
  if (node.kind === NodeKind.Literal && node.literalKind === LiteralKind.Integer) {
    value = Number(globalThis.i64_to_string(node.value));
  } else if (node.kind === NodeKind.Parenthesized) {
    value = valueOf(node.expression);
  } else if (node.kind === NodeKind.Binary && node.operator in OPERATORS) {
    value = OPERATORS[node.operator](valueOf(node.left), valueOf(node.right));
  } else if (node.kind === NodeKind.Identifier && !isLocal(node.text)) {
    const initializer = findConstant(node.text, node.range.source, sources);
    if (initializer) value = constantValue(initializer, sources);
  }
  return value >= 0 && value < 2 ** 31 ? value : NaN;
}
