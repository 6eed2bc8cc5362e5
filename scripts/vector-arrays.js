// `const sums = vectors(N)` becomes N locals, which start as zeros. `sums[i]` and the statement `sums[i] = value` pick one of
// them with a few comparisons, and those fold away where `i` is made of unrolled counters. So a tile can loop over its
// accumulators and still keep them in registers. An index past the end traps.
//
// An inlined function may take the array as a parameter of type `v128[]`, and then reads and writes its caller's locals: see
// constant-arguments.js. Its indices must be constants. Any other use of `sums` names a variable that no longer exists.
import { CommonFlags, Node, NodeKind, Token } from 'assemblyscript';
import { constantValue, isMarked, isName, refusal } from './syntax.js';

const MOST_VECTORS = 32;
const FORM = 'const name = vectors(N)';

const nameAt = (text, range) => Node.createIdentifierExpression(text, range);
const integerAt = (value, range) => Node.createIntegerLiteralExpression(globalThis.i64_new(value), range);
const callAt = (callee, args, range) => Node.createCallExpression(callee, null, args, range);
const declare = (name, flags, value, range) =>
  Node.createVariableDeclaration(nameAt(name, range), null, flags, null, value, range);

function declareLocals(name, count, range) {
  const splat = Node.createPropertyAccessExpression(nameAt('i32x4', range), nameAt('splat', range), range);
  const zero = callAt(splat, [integerAt(0, range)], range);
  const locals = Array.from({ length: count }, (_, index) => declare(`${name}$${index}`, CommonFlags.Let, zero, range));
  return Node.createVariableStatement(null, locals, range);
}

/** A binary search for the index. `fork` joins two branches, and `leaf` makes one from a local, or from a trap. */
function pick({ expression, elementExpression, range }, count, fork, leaf) {
  const search = (first, last) => {
    if (first === last) return leaf(first < count ? nameAt(`${expression.text}$${first}`, range) : undefined);
    const middle = Math.ceil((first + last) / 2);
    const isBelow = Node.createBinaryExpression(Token.LessThan, elementExpression, integerAt(middle, range), range);
    return fork(isBelow, search(first, middle - 1), search(middle, last), range);
  };
  return search(0, count);
}

const trapAt = (range) => callAt(nameAt('unreachable', range), [], range);

function write(access, count, value) {
  const { range } = access;
  const assign = (local) => Node.createBinaryExpression(Token.Equals, local, nameAt('$value', range), range);
  const leaf = (local) => Node.createExpressionStatement(local ? assign(local) : trapAt(range));
  const held = Node.createVariableStatement(null, [declare('$value', CommonFlags.Const, value, range)], range);
  return Node.createBlockStatement([held, pick(access, count, Node.createIfStatement, leaf)], range);
}

/** An array is passed as its first local. */
function renameParameters(declaration, counts) {
  for (const parameter of declaration.signature.parameters) {
    const { name, type, range } = parameter;
    if (type.range.toString() !== 'v128[]') continue;
    if (!isMarked(declaration, 'inline')) throw refusal(parameter, 'only an inlined function may take vectors');
    counts.set(name.text, MOST_VECTORS);
    parameter.name = nameAt(`${name.text}$0`, range);
    parameter.type = type.typeArguments[0];
  }
}

/** `counts` has the arrays declared so far in this function. */
function rewrite(node, counts, sources) {
  const inner = (child) => rewrite(child, counts, sources);
  if (Array.isArray(node)) return node.map(inner);
  if (!(node instanceof Node)) return node;
  const countOf = (access) => access?.kind === NodeKind.ElementAccess && counts.get(access.expression.text);

  const [declaration, another] = node.kind === NodeKind.Variable ? node.declarations : [];
  if (declaration?.initializer?.kind === NodeKind.Call && isName(declaration.initializer.expression, 'vectors')) {
    const { name, initializer } = declaration;
    const count = initializer.args.length === 1 && !another ? constantValue(initializer.args[0], sources) : NaN;
    if (!(count >= 1 && count <= MOST_VECTORS)) throw refusal(node, `write ${FORM}, with N from 1 to ${MOST_VECTORS}`);
    if ((counts.get(name.text) ?? count) !== count) throw refusal(node, `${name.text} has two lengths in one function`);
    counts.set(name.text, count);
    return declareLocals(name.text, count, node.range);
  }
  if (node.kind === NodeKind.Call && isName(node.expression, 'vectors')) {
    throw refusal(node, `vectors may only be used as in ${FORM}`);
  }
  if (node.kind === NodeKind.FunctionDeclaration) renameParameters(node, counts);
  if (node.kind === NodeKind.Call) {
    const isArray = (arg) => arg.kind === NodeKind.Identifier && counts.has(arg.text);
    node.args = node.args.map((arg) => (isArray(arg) ? nameAt(`${arg.text}$0`, arg.range) : arg));
  }
  const assignment = node.kind === NodeKind.Expression && node.expression;
  if (assignment?.operator === Token.Equals && countOf(assignment.left)) {
    return write(assignment.left, countOf(assignment.left), inner(assignment.right));
  }
  if (countOf(node)) {
    return pick(node, countOf(node), Node.createTernaryExpression, (local) => local ?? trapAt(node.range));
  }
  for (const key of Object.keys(node)) node[key] = inner(node[key]);
  return node;
}

export function scalarizeVectorArrays(source, sources) {
  source.statements = source.statements.map((statement) => rewrite(statement, new Map(), sources));
}
