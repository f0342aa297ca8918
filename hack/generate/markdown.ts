import fs from 'node:fs';
import { packageFile } from '../../controlplane/system/package-files.js';
import { generatedFile, type GeneratedFile } from './generated-file.js';

const END = '<!-- end of generated part -->';
const FLAG = /(?<![\w-])--[a-z][\w-]*/;
const VARIABLE = /\$?\b(?:[A-Z]+_[A-Z_]+|KUBECONFIG|TOKEN|PATH)\b/;
const FILE_OR_KEY = /[\w./<>-]+\.(?:yaml|json|io\/\w+)\b|~\/[\w./]+/;
/** What a help text has no means to mark as code. */
const CODE_WORDS = new RegExp([FLAG, VARIABLE, FILE_OR_KEY].map(({ source }) => source).join('|'), 'g');

/** The page, with each part put between its `<!-- generated: NAME -->` and the next end mark. The rest stays. */
export function pageWith(file: string, parts: Record<string, string>): Promise<GeneratedFile> {
  let page = fs.readFileSync(packageFile(file), 'utf8');
  for (const [name, text] of Object.entries(parts)) {
    const mark = `<!-- generated: ${name} -->`;
    const start = page.indexOf(mark);
    const end = page.indexOf(END, start);
    if (start < 0 || end < 0) throw new Error(`${file} needs the line ${mark}, and after it ${END}`);
    page = `${page.slice(0, start)}${mark}\n\n${text}\n\n${page.slice(end)}`;
  }
  return generatedFile(file, page);
}

export function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '-'), ...rows].map(line).join('\n');
}

export const code = (text: string): string => (text ? `\`${text}\`` : '');

/** A help text as Markdown that starts with a capital letter. */
export function prose(help: string): string {
  return help.replace(CODE_WORDS, code).replace(/^[a-z]/, (letter) => letter.toUpperCase());
}
