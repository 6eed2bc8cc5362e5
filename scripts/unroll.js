// `for (let i = 0; i < unrolled(N); i++)` becomes N copies of its body, each with a constant `i`. Any other use of
// `unrolled` stops the build, since a loop that is unrolled wrongly still compiles.
import { CommonFlags, Node, NodeKind, Token } from 'assemblyscript';
import { constantValue, isName, refusal, walk } from './syntax.js';

const MOST_COPIES = 128;
const LOOPS = [NodeKind.For, NodeKind.ForOf, NodeKind.While, NodeKind.Do];
const STEPS = [NodeKind.UnaryPostfix, NodeKind.UnaryPrefix];
const FORM = 'for (let i = 0; i < unrolled(N); i++)';

const isUnrolledCall = (node) => node?.kind === NodeKind.Call && isName(node.expression, 'unrolled');

/** Returns how many copies to make. */
function checkLoop(loop, valueOf) {
  const { initializer, condition, incrementor, body } = loop;
  const refuse = (problem) => refusal(loop, `an unrolled loop must ${problem}, as in ${FORM}`);
  const [counter, another] = initializer?.kind === NodeKind.Variable ? initializer.declarations : [];
  if (!counter?.is(CommonFlags.Let) || another) throw refuse('declare one counter with let');
  const name = counter.name.text;
  if (!counter.initializer || valueOf(counter.initializer) !== 0) throw refuse('start at 0');
  if (condition.operator !== Token.LessThan || !isName(condition.left, name)) {
    throw refuse('compare its counter with <');
  }
  const isStep = STEPS.includes(incrementor?.kind) && incrementor.operator === Token.Plus_Plus;
  if (!isStep || !isName(incrementor.operand, name)) throw refuse('step only its counter, with ++');
  const { args } = condition.right;
  const copies = args.length === 1 ? valueOf(args[0]) : NaN;
  if (!(copies <= MOST_COPIES)) {
    throw refuse(`count to at most ${MOST_COPIES}, with N made of integer literals and module-level constants`);
  }
  for (const node of walk(body, (inner) => LOOPS.includes(inner.kind))) {
    if (node.kind === NodeKind.Continue) throw refusal(node, 'an unrolled loop may break, but not continue');
  }
  return copies;
}

/** The counter is a constant in each copy, so the compiler refuses a body that assigns to it. */
function copyBody({ initializer, body, range }, count) {
  const [{ name, type }] = initializer.declarations;
  const copies = Array.from({ length: count }, (_, index) => {
    const value = Node.createIntegerLiteralExpression(globalThis.i64_new(index), range);
    const counter = Node.createVariableDeclaration(name, null, CommonFlags.Const, type, value, range);
    return Node.createBlockStatement([Node.createVariableStatement(null, [counter], range), body], range);
  });
  // A loop that runs once gives `break` its meaning.
  return Node.createDoStatement(Node.createBlockStatement(copies, range), Node.createFalseExpression(range), range);
}

function declaresLocal(statement, name) {
  if (statement.kind === NodeKind.Variable) return false;
  const declares = (node) => [NodeKind.VariableDeclaration, NodeKind.Parameter].includes(node.kind);
  return [...walk(statement)].some((node) => declares(node) && node.name.text === name);
}

function rewrite(node, valueOf) {
  if (Array.isArray(node)) return node.map((item) => rewrite(item, valueOf));
  if (!(node instanceof Node)) return node;
  if (node.kind === NodeKind.For && isUnrolledCall(node.condition?.right)) {
    const count = checkLoop(node, valueOf);
    node.body = rewrite(node.body, valueOf);
    return copyBody(node, count);
  }
  if (isName(node, 'unrolled')) throw refusal(node, `unrolled may only be used as in ${FORM}`);
  // Its own declaration, and imports that keep its name, are no uses.
  if (isName(node.name, 'unrolled') && node.kind === NodeKind.FunctionDeclaration) return node;
  if (isName(node.name, 'unrolled') && isName(node.foreignName, 'unrolled')) return node;
  for (const key of Object.keys(node)) node[key] = rewrite(node[key], valueOf);
  return node;
}

export function unrollLoops(source, sources) {
  source.statements = source.statements.map((statement) =>
    rewrite(statement, (node) => constantValue(node, sources, (name) => declaresLocal(statement, name))),
  );
}
