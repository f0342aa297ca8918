/** Turns the code blocks of a page into a script. docs/development/testing.md has the conventions. */
import { tokensOf } from './pages.js';

export interface Step {
  commands: string;
  /** What the page shows as their output. */
  output?: string;
}

const NEEDS_MORE = /^# Needs /;
const NOT_RUN = /^<!-- not run: .+ -->/;
const FILE_NAME = /^# ([\w./-]+\.\w+)\n/;
const FAILS = /[ \t]+# fails\b.*$/gm;
const END_OF_STEP = '--- end of step ---';
/** What differs from run to run: times, UIDs, ports of loopback, and ages. */
const VOLATILE = [
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
  /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g,
  /(?<=127\.0\.0\.1:)\d+/g,
  /(?<![\w.-])(\d+m)?[\d.]+s\b/g,
];

/** The steps that can run on `dev`, and the commands that cannot. */
export function storyOf(page: string) {
  const tokens = tokensOf(page);
  const steps: Step[] = [];
  const others: string[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.type !== 'code') continue;
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    const [, file] = FILE_NAME.exec(token.text) ?? [];
    const skipped = NEEDS_MORE.test(token.text) || NOT_RUN.test(before?.raw ?? '');
    if (token.lang === 'sh' && skipped) others.push(token.text);
    else if (file && !skipped)
      steps.push({
        commands: `mkdir -p "$(dirname ${file})"; cat > ${file} <<'END_OF_FILE'\n${token.text}\nEND_OF_FILE`,
      });
    else if (token.lang === 'sh')
      steps.push({
        commands: token.text,
        output: after?.type === 'code' && after.lang === 'text' ? after.text : undefined,
      });
  }
  return { steps, others };
}

/** It stops at a command that fails, and at one that is marked `# fails` and does not. */
export function scriptOf(steps: Step[]) {
  const parts = steps.map(({ commands }) => commands.replace(FAILS, ' && { echo "This was meant to fail."; exit 1; }'));
  return ['set -e', 'exec 2>&1 </dev/null', ...parts.map((part) => `${part}\necho '${END_OF_STEP}'`)].join('\n');
}

/** What each step printed. If the script has stopped early, the last is that of the step at which it stopped. */
export const outputsOf = (stdout: string) => stdout.split(`${END_OF_STEP}\n`);

/** In the page's text, `...` stands for any part of a line, and by itself for any number of lines. */
export function matches(shown: string, actual: string) {
  const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = linesOf(shown).map((line) =>
    line === '...' ? '(.*\\n)*' : `${line.split('...').map(literal).join('.*')}\\n`,
  );
  return new RegExp(`^${lines.join('')}$`).test(
    linesOf(actual)
      .map((line) => `${line}\n`)
      .join(''),
  );
}

function linesOf(text: string) {
  const steady = VOLATILE.reduce((result, pattern) => result.replace(pattern, '*'), text);
  return steady
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '))
    .filter(Boolean);
}
