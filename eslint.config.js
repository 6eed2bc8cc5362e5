import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Imports point one way: cli → numerics → llm → index → ops → runtime. */
const mayNotImport = (folders, forbidden) => ({
  files: folders.map((folder) => `src/${folder}/**`),
  rules: {
    'no-restricted-imports': ['error', { patterns: [{ regex: `^(\\.\\./)+(${forbidden.join('|')})/` }] }],
  },
});

export default defineConfig(
  globalIgnores(['**/dist', 'build', 'src/generated']),
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ['assembly/**/*.ts', 'test/**/*.ts'],
    extends: [typescript.configs.recommended],
  },
  mayNotImport(['common'], ['runtime', 'ops', 'formats', 'profile', 'reference', 'llm', 'numerics', 'cli']),
  mayNotImport(['runtime'], ['ops', 'reference', 'llm', 'numerics', 'cli']),
  mayNotImport(['formats', 'profile'], ['reference', 'llm', 'numerics', 'cli']),
  {
    files: ['src/ops/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '/(reference|llm|numerics|cli)/|/(reference[\\w-]*|cases)\\.js$' }] },
      ],
    },
  },
  {
    // The reference shares no arithmetic with the kernels: of src/ops it may import only references and cases.
    files: ['src/reference/**', 'src/ops/*/{reference*,cases}.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            { regex: '/(runtime|generated|llm|numerics|cli)/|/op\\.js$|/ops/(?!.*/(reference[\\w-]*|cases)\\.js$)' },
          ],
        },
      ],
    },
  },
  mayNotImport(['llm'], ['runtime', 'ops', 'reference', 'numerics', 'cli']),
  mayNotImport(['numerics'], ['runtime', 'ops', 'cli']),
);
