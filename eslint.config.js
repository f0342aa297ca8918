import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// The rules on what may import what are in .dependency-cruiser.js.
export default defineConfig(
  { ignores: ['**/dist', 'coverage', 'examples/typescript-client/api.d.ts'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['**/*.ts'],
    // An example's types come from packages of its own. The client suite compiles it.
    ignores: ['test/**', 'examples/**'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // `import { type T }` loads its module at run time, although dependency-cruiser counts it as type-only.
      '@typescript-eslint/no-import-type-side-effects': 'error',
    },
  },
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['test/**'],
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-explicit-any': 'off',
      // chai's assertions are property reads.
      '@typescript-eslint/no-unused-expressions': 'off',
    },
  },
);
