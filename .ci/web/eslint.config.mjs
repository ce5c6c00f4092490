// ESLint's rules for the web console. .ci/lint copies this file to where it installs ESLint.
import js from '@eslint/js';

export default [js.configs.recommended, {
  rules: {
    // tsc knows the browser's globals, and reports any other.
    'no-undef': 'off',
    'eqeqeq': 'error',
    'max-len': ['error', 110],
    'no-eval': 'error',
    'no-shadow': 'error',
    'prefer-const': ['error', { destructuring: 'all' }],
    'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(
      (property) => ({ property, message: 'Build elements with h() from dom.js, so that data stays text.' }))],
  },
}];
