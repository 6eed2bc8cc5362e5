// The compiler leaves out the dead side of a constant condition, but it passes even a constant to an inlined function through a
// local, and so emits every branch of a helper that chooses by bit width, in each of its hundreds of copies. The optimizer
// removes them again, at five times the cost of the whole rest of the build. This binds such parameters as constants instead.
import {
  CommonFlags,
  Compiler,
  ExpressionId,
  ExpressionRunnerFlags,
  getConstValueI32,
  getExpressionId,
  Local,
  NodeKind,
  operatorTokenToString,
} from 'assemblyscript';
import { isOurs, walk } from './syntax.js';

const { makeCallInline, compileFunctionBody } = Compiler.prototype;
if (!makeCallInline || !compileFunctionBody)
  throw new Error('scripts/constant-arguments.js no longer matches the compiler');

const changedByBody = new WeakMap();

/** The names that a function assigns to. */
function changedIn(body) {
  if (!changedByBody.has(body)) {
    const targets = [...walk(body)].map((node) => {
      if (node.kind === NodeKind.Binary)
        return /^(?![<>=!]=+$).*=$/.test(operatorTokenToString(node.operator)) && node.left;
      return /^(\+\+|--)$/.test(node.operand && operatorTokenToString(node.operator)) && node.operand;
    });
    changedByBody.set(body, new Set(targets.map((target) => target.text)));
  }
  return changedByBody.get(body);
}

/** The constants of the inlined call whose body is compiled next. */
let pending = [];

Compiler.prototype.makeCallInline = function (instance, operands, ...rest) {
  const body = instance.prototype.bodyNode;
  pending = (operands ?? []).flatMap((operand, index) => {
    const [name, type] = [instance.getParameterName(index), instance.signature.parameterTypes[index]];
    const isEligible = type.isIntegerValue && (type.size === 32 || type.isBooleanValue);
    if (!isEligible || !isOurs(body.range.source) || changedIn(body).has(name)) return [];
    const value = this.module.runExpression(operand, ExpressionRunnerFlags.PreserveSideeffects);
    return value && getExpressionId(value) === ExpressionId.Const
      ? [{ index, name, type, value: getConstValueI32(value) }]
      : [];
  });
  // Default arguments are compiled before the body, and might be calls themselves.
  if (operands?.length !== instance.signature.parameterTypes.length) pending = [];
  return makeCallInline.call(this, instance, operands, ...rest);
};

/** `statements` begins with the assignment of `this`, if there is one, and then one for each argument. */
Compiler.prototype.compileFunctionBody = function (instance, statements) {
  const flow = this.currentFlow;
  for (const { index, name, type, value } of pending.splice(0)) {
    const constant = new Local(name, -1, type, flow.targetFunction);
    constant.setConstantIntegerValue(globalThis.i64_new(value, 0), type);
    constant.set(CommonFlags.Const);
    flow.scopedLocals.set(name, constant);
    statements[index + (instance.signature.thisType ? 1 : 0)] = this.module.nop();
  }
  return compileFunctionBody.call(this, instance, statements);
};
