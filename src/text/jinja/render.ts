// @huggingface/jinja parses and runs the templates. Where it would silently print something other than Python's Jinja
// does, this evaluates the operands and steps in; every other node goes on to the library.
import { Interpreter } from '@huggingface/jinja';
import { FILTERS, STRING_METHODS, TESTS } from './builtins.js';
import { globalScope } from './globals.js';
import { parseTemplate, type Node } from './syntax.js';
import {
  contains,
  equals,
  escapedHtml,
  markup,
  isDict,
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

/** These give none, which is not to be printed. */
const SILENT_STATEMENTS = ['Set', 'Macro', 'Comment', 'Break', 'Continue'];

const nameOf = (node: Node): string =>
  node.type === 'MemberExpression'
    ? `${nameOf(node.object)}.${node.property.value ?? '…'}`
    : node.type === 'Identifier'
      ? node.value
      : 'a value';

class PythonInterpreter extends Library {
  /** Pending while the rest of a loop's body is passed over. The library throws instead, and loses what was printed. */
  private jump?: 'Break' | 'Continue';
  private readonly loopBodies = new Set<Node[]>();

  override evaluate(node: Node | undefined, scope: Scope): Value {
    switch (node?.type) {
      case 'Evaluated':
        return node.value as unknown as Value;
      case 'Break':
      case 'Continue':
        this.jump = node.type;
        return wrap(null);
      case 'For':
        return this.loop(node, scope);
      case 'BinaryExpression':
        return this.operation(node, scope);
      case 'MemberExpression':
        return this.member(node, scope);
      case 'CallExpression':
        return this.call(node, scope);
      case 'TestExpression': {
        const test = TESTS.get(node.test.value);
        return test ? wrap(test(this.evaluate(node.operand, scope)) !== node.negate) : super.evaluate(node, scope);
      }
      default:
        return super.evaluate(node, scope);
    }
  }

  override renderBlock(body: Node[], outer: Scope): string {
    const isLoop = this.loopBodies.has(body);
    // What one turn of a loop sets is gone in the next.
    const scope = isLoop ? new Scope(outer) : outer;
    let text = '';
    for (const node of body) {
      if (this.jump) break;
      const value = this.evaluate(node, scope);
      if (!SILENT_STATEMENTS.includes(node.type)) text += str(value);
    }
    if (isLoop && this.jump === 'Continue') this.jump = undefined;
    return text;
  }

  override applyFilter(operand: Value, node: Node, scope: Scope): Value {
    const filter = FILTERS.get((node.callee ?? node).value);
    if (!filter) return super.applyFilter(operand, node, scope);
    const [args, keywords] = this.evaluateArguments(node.args ?? [], scope);
    const another = (value: string, to: Value) => this.applyFilter(to, { type: 'Identifier', value } as Node, scope);
    return filter(operand, { args, keywords }, another) ?? super.applyFilter(operand, node, scope);
  }

  private loop(node: Node, scope: Scope): Value {
    // The library unpacks lists, but not tuples.
    const unpackable = (item: Value) => (node.loopvar.type === 'TupleLiteral' ? list(itemsOf(item)) : item);
    const items = (source: Node) => evaluated(list(itemsOf(this.evaluate(source, scope)).map(unpackable)));
    const { iterable: source } = node;
    const iterable = source.type === 'SelectExpression' ? { ...source, lhs: items(source.lhs) } : items(source);
    this.loopBodies.add(node.body);
    const text = super.evaluate({ ...node, iterable }, scope);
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
      throw new TypeError(`cannot add ${repr(isString(a) ? b : a).slice(0, 40)} to a string`);
    }
    if (operator === '+' && (a.isMarkup || b.isMarkup)) return markup(escapedHtml(a) + escapedHtml(b));
    if (operator === '*' && isString(a) && isNumber(b)) return wrap(a.value.repeat(Math.max(Number(b.value), 0)));
    const result = super.evaluate({ ...node, left: evaluated(a), right: evaluated(b) }, scope);
    // A remainder has the sign of the divisor.
    if (operator === '%' && Number(result.value) * Number(b.value) < 0)
      result.value = Number(result.value) + Number(b.value);
    return result;
  }

  private member(node: Node, scope: Scope, object = this.evaluate(node.object, scope)): Value {
    if (isUndefined(object)) throw new Error(`${nameOf(node.object)} is undefined`);
    if (node.property.type === 'SliceExpression') return super.evaluate({ ...node, object: evaluated(object) }, scope);
    const key = node.computed ? this.evaluate(node.property, scope) : wrap(node.property.value);
    if (!isString(key)) {
      const isSequence = key.type === 'IntegerValue' && (isString(object) || Array.isArray(object.value));
      return (isSequence ? itemsOf(object).at(key.value as number) : undefined) ?? wrap(undefined);
    }
    // After a dot, a method comes before a key of the same name, such as a JSON schema's "items".
    const method = !node.computed && isDict(object) ? object.builtins.get(key.value) : undefined;
    return (
      method ?? super.evaluate({ ...node, object: evaluated(object), property: evaluated(key), computed: true }, scope)
    );
  }

  private call(node: Node, scope: Scope): Value {
    const { callee } = node;
    const object = callee.type === 'MemberExpression' ? this.evaluate(callee.object, scope) : undefined;
    const method = object && isString(object) && STRING_METHODS.get(callee.property.value);
    if (method) return wrap(method(str(object), this.evaluateArguments(node.args, scope)[0]));
    const target = object ? this.member(callee, scope, object) : this.evaluate(callee, scope);
    if (isUndefined(target)) throw new Error(`${nameOf(callee)}() is undefined or not supported`);
    return super.evaluate({ ...node, callee: evaluated(target) }, scope);
  }
}

/** Parses a template once, and returns the means to render it. */
export function compile(source: string): (variables: Record<string, unknown>) => string {
  const program = parseTemplate(source);
  return (variables) => {
    const scope = globalScope();
    for (const [name, value] of Object.entries(variables)) scope.setVariable(name, wrap(value));
    return new PythonInterpreter().renderBlock(program.body, scope);
  };
}
