import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** Imports point down this list, never up. */
const LAYERS = [
  'hack',
  'cmd',
  'controlplane',
  'diagnostics',
  'controllers',
  'apiserver',
  'registry',
  'client',
  'openapi',
  'apis',
];
const PURE_LAYERS = ['openapi', 'apis'];

function importRule(layer, index) {
  const above = [...LAYERS.slice(0, index), 'test'];
  const patterns = [{ regex: `^(\\.\\./)+(${above.join('|')})/`, message: 'Imports point down the layers, never up.' }];
  if (layer !== 'apiserver') patterns.push({ regex: '^express$', message: 'Only apiserver/ knows express.' });
  if (PURE_LAYERS.includes(layer)) {
    patterns.push({
      regex: '^(node:)?(fs|https?|http2|tls|dns|child_process)(/|$)',
      message: 'This layer does no I/O.',
    });
  }
  return { files: [`${layer}/**/*.ts`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: LAYERS.map((layer) => `${layer}/**/*.ts`),
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  LAYERS.map(importRule),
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
