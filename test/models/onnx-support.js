// Where models-setup.sh put the ONNX models, and the packages in onnx-tools.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { smollm2 } from '../support/models-real.js';

export const TOOLS = join(import.meta.dirname, 'onnx-tools');
export const requireTool = createRequire(join(TOOLS, 'package.json'));

/** A folder that onnx-exports.py made, or a file in it. */
export const exported = (...path) => join(dirname(smollm2()), 'onnx', ...path);
