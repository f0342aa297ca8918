import fs from 'node:fs';
import path from 'node:path';
import { marked, type Token } from 'marked';
import { packageFile } from '../../controlplane/system/package-files.js';

/** The Markdown files of a folder, by their path from the repository's root. */
export function pagesIn(folder: string, { recursive = false } = {}) {
  const names = fs.readdirSync(packageFile(folder), { recursive, encoding: 'utf8' });
  return names
    .filter((name) => name.endsWith('.md') && !name.includes('node_modules'))
    .map((name) => path.join(folder, name));
}

export const GUIDES = ['README.md', ...pagesIn('docs')];

export const textOf = (page: string) => fs.readFileSync(packageFile(page), 'utf8');

/** Every token of a page, nested ones included, in the order of the text. */
export function tokensOf(page: string) {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(textOf(page)), (token) => void tokens.push(token));
  return tokens.filter(({ type }) => type !== 'space');
}
