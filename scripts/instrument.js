// Makes the copy of a shipped binary that `nibblekit audit` runs. Each arithmetic instruction adds its lanes to a counter,
// and each export notes that it was entered. The counters are in the first kilobyte of memory, which the allocator never
// hands out. src/tools/audit/counter.ts reads them.
import { createHash } from 'node:crypto';
import binaryen from 'assemblyscript/binaryen';
import { ruleFor } from './counting-rule.js';
import { parseModule } from './wasm-text.js';

const COUNTERS = ['flops', 'intOps', 'addressOps'];
const SLOTS = 1024 / 8;
/** The exports that choose a form at start-up. */
const IS_CHOICE = /^best[A-Z]/;
/** A negative number that no kernel holds, and that takes all five bytes of an i32.const. */
const FIRST_PLACEHOLDER = -0x7ad0f000;

const addTo = (slot, amount) =>
  `(i64.store (i32.const ${8 * slot}) (i64.add (i64.load (i32.const ${8 * slot})) (i64.const ${amount})))`;

function countingFunction(opcode, { counter, amount, type, operands }) {
  const indices = Array.from({ length: operands }, (_, index) => index);
  return `(func $count.${opcode} (param ${indices.map(() => type).join(' ')}) (result ${type})
    ${addTo(COUNTERS.indexOf(counter), amount)}
    (${opcode} ${indices.map((index) => `(local.get ${index})`).join(' ')}))`;
}

/** Puts `code` before the first instruction of a function. */
function prepend(text, func, code) {
  const header = new RegExp(`^ \\(func \\$${func} .*\\n(?: {2}\\(local .*\\n)*`, 'm');
  if (!header.test(text)) throw new Error(`the start of function ${func} was not found`);
  return text.replace(header, (start) => start + code);
}

/** Returns the number that the audit writes over the placeholder, or else what `func` chooses. */
const choosingFunction = (name, func, placeholder) => `(func $choose.${name} (result i32) (local $forced i32)
  (local.set $forced (i32.const ${placeholder}))
  (select (call $${func}) (local.get $forced) (i32.lt_s (local.get $forced) (i32.const 0))))`;

export function instrument(bytes) {
  const helpers = new Map();
  let text = binaryen
    .readBinary(bytes)
    .emitText()
    .replace(/\(([if]\d[\w.]+)(?=\s)/g, (opening, opcode) => {
      const rule = ruleFor(opcode);
      if (rule) helpers.set(opcode, countingFunction(opcode, rule));
      return rule ? `(call $count.${opcode}` : opening;
    });

  const exported = [...text.matchAll(/\(export "(\w+)" \(func \$(\w+)\)\)/g)];
  if (COUNTERS.length + exported.length > SLOTS)
    throw new Error('the kernels have more exports than there are counters');
  const placeholders = {};
  exported.forEach(([line, name, func], index) => {
    if (IS_CHOICE.test(name)) {
      placeholders[name] = FIRST_PLACEHOLDER + index;
      helpers.set(name, choosingFunction(name, func, placeholders[name]));
      text = text.replace(line, () => `(export "${name}" (func $choose.${name}))`);
    } else {
      text = prepend(text, func, addTo(COUNTERS.length + index, 1));
    }
  });
  const module = parseModule(`${text.trimEnd().slice(0, -1)}${[...helpers.values()].join('\n')})`);

  const original = createHash('sha256').update(bytes).digest('hex');
  const manifest = { original, counters: COUNTERS, kernels: exported.map(([, name]) => name), placeholders };
  module.addCustomSection('nibblekit-counters', Buffer.from(JSON.stringify(manifest)));
  binaryen.setDebugInfo(false);
  return module.emitBinary();
}
