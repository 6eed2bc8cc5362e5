// @huggingface/jinja parses and runs the templates. Where it would silently print something other than Python's Jinja
// does, this evaluates the operands and steps in; every other node goes on to the library.
import { Interpreter } from '@huggingface/jinja';
import { checkTextLength, spend, spendOnText, withBudget } from './budget.js';
import { type Call, FILTERS, STRING_METHODS, TESTS } from './builtins.js';
import { spendOnLibraryCall, spendOnSize } from './costs.js';
import { globalScope } from './globals.js';
import { parseTemplate, type Node } from './syntax.js';
import {
  contains,
  equals,
  escapedHtml,
  markup,
  isDict,
  isList,
  isNumber,
  isString,
  isUndefined,
  itemsOf,
  list,
  repr,
  Scope,
  str,
  wrap,
  type Value,
} from './values.js';

interface Library {
  evaluate(node: Node | undefined, scope: Scope): Value;
  evaluateArguments(args: Node[], scope: Scope): [Value[], Map<string, Value>];
  applyFilter(operand: Value, filter: Node, scope: Scope): Value;
  renderBlock(body: Node[], scope: Scope): string;
}
const Library = Interpreter as unknown as new () => Library;

/** Hands the library an operand that has been evaluated already. */
const evaluated = (value: Value) => ({ type: 'Evaluated', value }) as unknown as Node;

const MAX_CALL_DEPTH = 100;

/** These give none, which is not to be printed. */
const SILENT_STATEMENTS = ['Set', 'Macro', 'Comment', 'Break', 'Continue'];

const nameOf = (node: Node): string =>
  node.type === 'MemberExpression'
    ? `${nameOf(node.object)}.${node.property.value ?? '…'}`
    : node.type === 'Identifier'
      ? node.value
      : 'a value';

/** Hands the library the arguments of a call, likewise. */
const evaluatedArguments = ({ args, keywords }: Call) => [
  ...args.map(evaluated),
  ...[...keywords].map(
    ([name, value]) =>
      ({ type: 'KeywordArgumentExpression', key: { value: name }, value: evaluated(value) }) as unknown as Node,
  ),
];

/** Filters and methods, the library's too, trip over a missing argument with a TypeError of the engine's. */
function naming(name: string, apply: () => Value): Value {
  try {
    return apply();
  } catch (cause) {
    throw cause instanceof TypeError ? new Error(`${name} lacks an argument, or has a wrong one`, { cause }) : cause;
  }
}

/** By characters, of which each takes at most two units. */
function characterAt(text: string, index: number): Value {
  const near = index < 0 ? text.slice(2 * index) : text.slice(0, 2 * index + 2);
  spendOnText(near.length);
  return wrap([...near].at(index));
}

class PythonInterpreter extends Library {
  /** Pending while the rest of a loop's body is passed over. The library throws instead, and loses what was printed. */
  private jump?: 'Break' | 'Continue';
  private readonly loopBodies = new Set<Node[]>();
  /** What the innermost loop has printed so far. */
  private loopLength = 0;
  private depth = 0;

  override evaluate(node: Node | undefined, scope: Scope): Value {
    spend(1);
    switch (node?.type) {
      case 'Evaluated':
        return node.value as unknown as Value;
      case 'Break':
      case 'Continue':
        this.jump = node.type;
        return wrap(null);
      case 'CallStatement':
        return this.nested(() => super.evaluate(node, scope));
      case 'For':
        return this.loop(node, scope);
      case 'BinaryExpression': {
        const result = this.operation(node, scope);
        // Joining texts copies nothing until they are read.
        if (isString(result)) checkTextLength(result.value.length);
        return result;
      }
      case 'MemberExpression':
        return this.member(node, scope);
      case 'CallExpression':
        return this.call(node, scope);
      case 'TestExpression': {
        const test = TESTS.get(node.test.value);
        if (!test) return super.evaluate(node, scope);
        const operand = this.evaluate(node.operand, scope);
        if (node.test.value === 'lower' || node.test.value === 'upper') spendOnSize(operand);
        return naming(`the test ${node.test.value}`, () => wrap(test(operand) !== node.negate));
      }
      default:
        return super.evaluate(node, scope);
    }
  }

  override renderBlock(body: Node[], outer: Scope): string {
    spend(1);
    const isLoop = this.loopBodies.has(body);
    // What one turn of a loop sets is gone in the next.
    const scope = isLoop ? new Scope(outer) : outer;
    let text = '';
    for (const node of body) {
      if (this.jump) break;
      const value = this.evaluate(node, scope);
      if (!SILENT_STATEMENTS.includes(node.type)) text += str(value);
      checkTextLength(text.length);
    }
    if (isLoop) checkTextLength((this.loopLength += text.length));
    if (isLoop && this.jump === 'Continue') this.jump = undefined;
    return text;
  }

  override applyFilter(operand: Value, node: Node, scope: Scope): Value {
    const name = (node.callee ?? node).value;
    const call = this.argumentsOf(node, scope);
    const another = (value: string, to: Value) => this.applyFilter(to, { type: 'Identifier', value } as Node, scope);
    spend(1);
    if (isString(operand)) spendOnSize(operand);
    return naming(`the filter ${name}`, () => {
      const own = FILTERS.get(name)?.(operand, call, another);
      if (own) return own;
      spendOnLibraryCall(name, operand, call);
      return super.applyFilter(operand, { ...node, args: evaluatedArguments(call) }, scope);
    });
  }

  private nested(call: () => Value): Value {
    if (++this.depth > MAX_CALL_DEPTH)
      throw new RangeError(`its macros call each other more than ${MAX_CALL_DEPTH} deep`);
    const result = call();
    this.depth--;
    return result;
  }

  private argumentsOf(node: Node, scope: Scope): Call {
    const [args, keywords] = this.evaluateArguments(node.args ?? [], scope);
    for (const argument of args) spendOnSize(argument);
    return { args, keywords };
  }

  private loop(node: Node, scope: Scope): Value {
    // The library unpacks lists, but not tuples.
    const unpackable = (item: Value) => (node.loopvar.type === 'TupleLiteral' ? list(itemsOf(item)) : item);
    const items = (source: Node) => evaluated(list(itemsOf(this.evaluate(source, scope)).map(unpackable)));
    const { iterable: source } = node;
    const iterable = source.type === 'SelectExpression' ? { ...source, lhs: items(source.lhs) } : items(source);
    this.loopBodies.add(node.body);
    const outerLength = this.loopLength;
    this.loopLength = 0;
    const text = super.evaluate({ ...node, iterable }, scope);
    this.loopLength = outerLength;
    this.jump = undefined;
    return text;
  }

  private operation(node: Node, scope: Scope): Value {
    const operator = node.operator.value;
    if (operator === 'and' || operator === 'or') return super.evaluate(node, scope);
    const [a, b] = [this.evaluate(node.left, scope), this.evaluate(node.right, scope)];
    if (operator === '==' || operator === '!=') return wrap(equals(a, b) === (operator === '=='));
    if (operator === 'in' || operator === 'not in') return wrap(contains(b, a) === (operator === 'in'));
    if (operator === '~') return wrap(str(a) + str(b));
    const missing = isUndefined(a) ? node.left : isUndefined(b) ? node.right : undefined;
    if (missing) throw new Error(`${nameOf(missing)} is undefined`);
    if (operator === '+' && isString(a) !== isString(b)) {
      throw new Error(`cannot add ${repr(isString(a) ? b : a).slice(0, 40)} to a string`);
    }
    if (operator === '+' && (a.isMarkup || b.isMarkup)) return markup(escapedHtml(a) + escapedHtml(b));
    if (operator === '*' && isString(a) && isNumber(b)) {
      const count = Math.max(Number(b.value), 0);
      spendOnText(a.value.length * count);
      return wrap(a.value.repeat(count));
    }
    for (const operand of [a, b]) if (isList(operand)) spendOnSize(operand);
    const result = super.evaluate({ ...node, left: evaluated(a), right: evaluated(b) }, scope);
    // A remainder has the sign of the divisor.
    if (operator === '%' && Number(result.value) * Number(b.value) < 0)
      result.value = Number(result.value) + Number(b.value);
    return result;
  }

  private member(node: Node, scope: Scope, object = this.evaluate(node.object, scope)): Value {
    if (isUndefined(object)) throw new Error(`${nameOf(node.object)} is undefined`);
    if (node.property.type === 'SliceExpression') {
      spendOnSize(object);
      return super.evaluate({ ...node, object: evaluated(object) }, scope);
    }
    const key = node.computed ? this.evaluate(node.property, scope) : wrap(node.property.value);
    if (!isString(key)) {
      if (key.type !== 'IntegerValue') return wrap(undefined);
      if (isString(object)) return characterAt(object.value, key.value as number);
      return (isList(object) ? object.value.at(key.value as number) : undefined) ?? wrap(undefined);
    }
    spendOnText(key.value.length);
    // After a dot, a method comes before a key of the same name, such as a JSON schema's "items".
    const method = !node.computed && isDict(object) ? object.builtins.get(key.value) : undefined;
    return (
      method ?? super.evaluate({ ...node, object: evaluated(object), property: evaluated(key), computed: true }, scope)
    );
  }

  private call(node: Node, scope: Scope): Value {
    const { callee } = node;
    const object = callee.type === 'MemberExpression' ? this.evaluate(callee.object, scope) : undefined;
    const call = this.argumentsOf(node, scope);
    const run = (target: Value) => {
      if (isUndefined(target)) throw new Error(`${nameOf(callee)}() is undefined or not supported`);
      return super.evaluate({ ...node, callee: evaluated(target), args: evaluatedArguments(call) }, scope);
    };
    if (!object) return this.nested(() => run(this.evaluate(callee, scope)));
    const name = callee.property.value;
    const method = isString(object) && STRING_METHODS.get(name);
    spendOnLibraryCall(name, object, call);
    return naming(`${nameOf(callee)}()`, () =>
      method ? wrap(method(str(object), call.args)) : run(this.member(callee, scope, object)),
    );
  }
}

/** Parses a template once, and returns the means to render it. */
export function compile(source: string): (variables: Record<string, unknown>) => string {
  const program = parseTemplate(source);
  return (variables) => {
    const scope = globalScope();
    for (const [name, value] of Object.entries(variables)) scope.setVariable(name, wrap(value));
    return withBudget(variables, () => new PythonInterpreter().renderBlock(program.body, scope));
  };
}
