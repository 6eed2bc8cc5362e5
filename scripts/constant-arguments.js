// The compiler leaves out the dead side of a constant condition, but it passes even a constant to an inlined function through a
// local, and so emits every branch of a helper that chooses by bit width, in each of its hundreds of copies. The optimizer
// removes them again, at five times the cost of the whole rest of the build. This binds such parameters as constants instead.
// A call that comes out as a constant is replaced by it, and worked out only once.
// It also binds a parameter that is an array of vectors to the caller's own locals: see vector-arrays.js.
import {
  CommonFlags,
  Compiler,
  ExpressionId,
  ExpressionRunnerFlags,
  getConstValueI32,
  getExpressionId,
  getLocalGetIndex,
  Local,
  LocalFlags,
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

/** The locals of the array whose first one `operand` reads. They were declared one after another. */
function localsOfArray(func, operand) {
  const first = getExpressionId(operand) === ExpressionId.LocalGet && func.localsByIndex[getLocalGetIndex(operand)];
  if (!first || !first.name.endsWith('$0')) throw new Error(`${func.name} passes no vectors(N) for a v128[]`);
  const locals = [];
  for (let local = first; local?.name === first.name.replace(/0$/, locals.length);) {
    locals.push(local);
    local = func.localsByIndex[local.index + 1];
  }
  return locals;
}

/** The constants and the arrays of the inlined call whose body is compiled next. */
let pending = [];

/** The value of a 32-bit expression that is a constant and does nothing else. */
function constantOf(module, expression, type) {
  if (!type.isIntegerValue || (type.size !== 32 && !type.isBooleanValue)) return undefined;
  const value = module.runExpression(expression, ExpressionRunnerFlags.PreserveSideeffects);
  return value && getExpressionId(value) === ExpressionId.Const ? getConstValueI32(value) : undefined;
}

/** For each function, the constants that it gave for constant arguments. */
const knownResults = new WeakMap();

Compiler.prototype.makeCallInline = function (instance, operands, ...rest) {
  const body = instance.prototype.bodyNode;
  pending = (operands ?? []).flatMap((operand, index) => {
    const [name, type] = [instance.getParameterName(index), instance.signature.parameterTypes[index]];
    if (name.endsWith('$0')) return [{ index, name, locals: localsOfArray(this.currentFlow.targetFunction, operand) }];
    if (!isOurs(body.range.source) || changedIn(body).has(name)) return [];
    const value = constantOf(this.module, operand, type);
    return value === undefined ? [] : [{ index, name, type, value }];
  });
  const { parameterTypes, returnType, thisType } = instance.signature;
  // Default arguments are compiled before the body, and might be calls themselves.
  if ((operands?.length ?? 0) !== parameterTypes.length) pending = [];
  const values = pending.filter(({ locals }) => !locals).map(({ value }) => value);
  if (thisType || values.length < parameterTypes.length) return makeCallInline.call(this, instance, operands, ...rest);

  if (!knownResults.has(instance)) knownResults.set(instance, new Map());
  const [results, key] = [knownResults.get(instance), values.join()];
  if (!results.has(key)) {
    const call = makeCallInline.call(this, instance, operands, ...rest);
    const result = constantOf(this.module, call, returnType);
    if (result === undefined) return call;
    results.set(key, result);
  }
  pending = [];
  this.currentType = returnType;
  return this.module.i32(results.get(key));
};

/** `statements` begins with the assignment of `this`, if there is one, and then one for each argument. */
Compiler.prototype.compileFunctionBody = function (instance, statements) {
  const flow = this.currentFlow;
  for (const { index, name, type, value, locals } of pending.splice(0)) {
    if (locals) {
      locals.forEach((local, i) => {
        flow.scopedLocals.set(name.replace(/0$/, i), local);
        flow.setLocalFlag(local.index, LocalFlags.Initialized);
      });
    } else {
      const constant = new Local(name, -1, type, flow.targetFunction);
      constant.setConstantIntegerValue(globalThis.i64_new(value, 0), type);
      constant.set(CommonFlags.Const);
      flow.scopedLocals.set(name, constant);
    }
    statements[index + (instance.signature.thisType ? 1 : 0)] = this.module.nop();
  }
  return compileFunctionBody.call(this, instance, statements);
};
