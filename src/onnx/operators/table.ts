// Every operator that we run, by its name. Constant and Identity are no rows, as they are gone once the graph is built.
import { ELEMENTWISE } from './elementwise.js';
import { GROUP_QUERY_ATTENTION } from './group-query.js';
import { INDEXING } from './indexing.js';
import { MULTI_HEAD } from './multi-head.js';
import { NORMS } from './norms.js';
import { type Operator, operator } from './operator.js';
import { PRODUCTS } from './products.js';
import { QUANTIZATION } from './quantization.js';
import { REDUCTIONS } from './reductions.js';
import { ROTARY } from './rotary.js';
import { SHAPES } from './shapes.js';

export const OPERATORS: Record<string, Operator> = {
  ...ELEMENTWISE,
  ...SHAPES,
  ...INDEXING,
  ...REDUCTIONS,
  ...PRODUCTS,
  ...QUANTIZATION,
  ...NORMS,
  ...ROTARY,
  ...MULTI_HEAD,
  'com.microsoft.GroupQueryAttention': GROUP_QUERY_ATTENTION,
  If: operator({
    inputs: 'condition',
    outputs: 'y...',
    attributes: { then_branch: {}, else_branch: {} },
    type: ({ branches }) => branches![0].outputs.map(({ type }) => type),
    prepare: ({ branches, outputs }) =>
      branches!.some((branch) => branch.outputs.length !== outputs.length)
        ? 'a branch that has other outputs'
        : undefined,
    // It only gives the condition if that holds. The executor then runs a branch.
    run: (step, [condition]) => (step.scalar(condition) ? [condition] : []),
  }),
};
