import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { layers } from './eslint.layers.js';

export default defineConfig(
  globalIgnores(['**/dist', 'build', 'src/generated']),
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } }, rules: { 'no-duplicate-imports': 'error' } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ['assembly/**/*.ts', 'test/**/*.ts'],
    extends: [typescript.configs.recommended],
  },
  {
    files: ['src/**/*.ts'],
    // These read headers alone.
    ignores: [
      'src/llm/load/inspect.ts',
      'src/formats/tensors/weight-file.ts',
      'src/cli/estimate/run.ts',
      'src/tools/quantize/gguf-file.ts',
    ],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              group: ['**/sources/locate.js'],
              importNames: ['locate'],
              message: "It does not check weights against the hub's hash: read them through withLocation.",
            },
          ],
        },
      ],
    },
  },
  layers,
);
