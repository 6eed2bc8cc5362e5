// Writes TypeScript for what the kernels and their callers must agree on, so that it is written only in assembly/:
// the exported functions, and each constant, `const enum` and `@unmanaged` class under a `// @shared` line.
import { CommonFlags, ElementKind, NodeKind, SourceKind } from 'assemblyscript';
import binaryen from 'assemblyscript/binaryen';
import { checkMarks, isMarked, isOurs, refusal } from './syntax.js';

const SHAREABLE = [NodeKind.Variable, NodeKind.EnumDeclaration, NodeKind.ClassDeclaration];

const FLOAT_BITS = `const double = /* @__PURE__ */ new Float64Array(1);
const float = /* @__PURE__ */ new Float32Array(double.buffer);
const bits = /* @__PURE__ */ new Uint32Array(double.buffer);
export function floatBits(value: number): number {
  float[0] = value;
  return bits[0];
}
export function doubleBits(value: number, word: 0 | 1): number {
  double[0] = value;
  return bits[word];
}`;

const textOf = (typeNode) => typeNode.range.toString();
const ourFiles = (program) => [...program.filesByName.values()].filter(({ source }) => isOurs(source));
const membersOf = (element) => [...(element.members?.values() ?? [])];

/** A shared enum keeps its name as a type. Every other value, an address too, is a number. */
function typeOf(typeNode, scope) {
  if (textOf(typeNode) === 'void') return 'void';
  const element = scope.lookup(textOf(typeNode), true);
  return element?.kind === ElementKind.Enum && isMarked(element.declaration, 'shared') ? element.name : 'number';
}

/** The compiler works a constant out into the initializer of a global, and a member of a const enum into the element. */
function valueOf(element) {
  const { declaration, internalName, name, type } = element;
  let value;
  if (element.is(CommonFlags.Inlined)) {
    value = globalThis.i64_low(element.constantIntegerValue);
  } else if (type.isFloatValue || (type.isIntegerValue && type.size === 32)) {
    const { mutable, init } = binaryen.getGlobalInfo(element.program.module.getGlobal(internalName));
    if (!mutable) value = binaryen.getExpressionInfo(init).value;
  }
  if (value === undefined)
    throw refusal(declaration, `${name} is shared, so it must be a constant float or 32-bit integer`);
  return type.isUnsignedIntegerValue ? value >>> 0 : value;
}

function describeEnum(element) {
  const { name } = element;
  const members = membersOf(element).map((member) => `${member.name}: ${valueOf(member)}`);
  return `export const ${name} = { ${members.join(', ')} } as const;
export type ${name} = (typeof ${name})[keyof typeof ${name}];`;
}

const instanceOf = (prototype) => prototype.program.resolver.resolveClass(prototype, null);

function wordsOf({ name, type }) {
  if (type.byteSize === 8) return [0, 1].map((word) => `doubleBits(fields.${name}, ${word})`);
  return [type.isFloatValue ? `floatBits(fields.${name})` : `fields.${name}`];
}

/**
 * A function that puts a record's fields in the order of their addresses, as 32-bit words. It fills one array of its own
 * again and again, as a new one would be a large part of a small call.
 */
function describeRecord(prototype) {
  const { name } = prototype;
  const fields = membersOf(instanceOf(prototype))
    .map((member) => member.instance)
    .filter((property) => property?.isField)
    .sort((a, b) => a.memoryOffset - b.memoryOffset);
  const words = [];
  for (const field of fields) {
    if ((field.type.byteSize !== 4 && !field.type.isFloatValue) || field.memoryOffset !== 4 * words.length) {
      const rule = 'it must be 32 bits wide, or an f64 that needs no padding';
      throw refusal(field.declaration, `${name}.${field.name} is shared, so ${rule}`);
    }
    words.push(...wordsOf(field));
  }
  const types = fields.map((field) => `${field.name}: ${typeOf(field.prototype.typeNode, prototype.file)}`);
  const constant = name.replace(/(?<=[a-z\d])(?=[A-Z])/g, '_').toUpperCase();
  const variable = name[0].toLowerCase() + name.slice(1);
  return `export interface ${name}Record { ${types.join('; ')} }
export const ${constant}_RECORD_BYTES = ${4 * words.length};
const ${variable}Words = /* @__PURE__ */ new Uint32Array(${words.length});
/** The result is valid until the next call. */
export function ${variable}Record(fields: ${name}Record): Uint32Array {
${words.map((word, i) => `  ${variable}Words[${i}] = ${word};`).join('\n')}
  return ${variable}Words;
}`;
}

function describe(element) {
  if (element.kind === ElementKind.Enum) return describeEnum(element);
  if (element.kind === ElementKind.ClassPrototype) return describeRecord(element);
  return `export const ${element.name} = ${valueOf(element)};`;
}

function sharedElements(program) {
  const elements = new Map();
  for (const file of ourFiles(program)) {
    const marked = file.source.statements.filter((node) => SHAREABLE.includes(node.kind) && isMarked(node, 'shared'));
    checkMarks(file.source, 'shared', marked, 'a module-level constant, const enum or @unmanaged class');
    for (const declaration of marked.flatMap((statement) => statement.declarations ?? statement)) {
      const name = declaration.name.text;
      if (elements.has(name)) throw refusal(declaration, `another file also shares the name ${name}`);
      elements.set(name, file.getMember(name));
    }
  }
  return [...elements.values()];
}

function exportsOf(file) {
  return [...(file.exports ?? []), ...(file.exportsStar ?? []).flatMap(exportsOf)];
}

function exportedFunctions(program) {
  const entry = ourFiles(program).find(({ source }) => source.sourceKind === SourceKind.UserEntry);
  return exportsOf(entry).filter(([, element]) => element.kind === ElementKind.FunctionPrototype);
}

/** A kernel takes (begin, end, scratch, job). The other exports give sizes, choose forms or walk commands. */
const isKernel = ([
  ,
  {
    functionTypeNode: { parameters },
  },
]) => parameters.length === 4 && parameters[0].name.text === 'begin' && parameters[1].name.text === 'end';

export const kernelNames = (program) =>
  exportedFunctions(program)
    .filter(isKernel)
    .map(([name]) => name);

function describeFunction([name, { functionTypeNode, file }], typeName) {
  const parameters = functionTypeNode.parameters.map(({ name, type }) => `${name.text}: ${typeName(type, file)}`);
  return `  ${name}: (${parameters.join(', ')}) => ${typeName(functionTypeNode.returnType, file)};`;
}

/** Kernels are left out, as only commands reach them. */
function describeExports(program, name, typeName) {
  const lines = exportedFunctions(program)
    .filter((entry) => !isKernel(entry))
    .map((entry) => describeFunction(entry, typeName));
  return [`export interface ${name} {`, ...lines, '}'].join('\n');
}

/** The probes' file imports no enums. */
export const describeProbes = (program) =>
  describeExports(program, 'ProbeExports', (type) => (textOf(type) === 'void' ? 'void' : 'number'));

export function describeKernels(program) {
  const codes = kernelNames(program).map((name, code) => `${name}: ${code}`);
  return `${[
    '// Written by scripts/shared-source.js from assembly/.',
    FLOAT_BITS,
    ...sharedElements(program).map((element) => `/** ${element.file.source.normalizedPath} */\n${describe(element)}`),
    describeExports(program, 'KernelExports', typeOf),
    `export const Kernel = { ${codes.join(', ')} } as const;`,
    'export type Kernel = (typeof Kernel)[keyof typeof Kernel];',
  ].join('\n\n')}\n`;
}
