import { FLAG_TOPICS, flagName, type Flag } from '../../cmd/serve/flags.js';
import { IGNORED_FLAGS, REFUSED_FLAGS } from '../../cmd/serve/go-flags.js';
import type { GeneratedFile } from './generated-file.js';
import { code, pageWith, prose, table } from './markdown.js';

export function flagsPage(): Promise<GeneratedFile> {
  const topics = Object.entries(FLAG_TOPICS).map(([topic, flags]) => [topic, flagsTable(flags)] as const);
  const ignored = Object.keys(IGNORED_FLAGS).map((name) => `- ${code(`--${name}`)}`);
  const refused = Object.entries(REFUSED_FLAGS).map(([name, why]) => [code(`--${name}`), prose(why)]);
  return pageWith('docs/reference/flags.md', {
    ...Object.fromEntries(topics),
    ignored: ignored.join('\n'),
    refused: table(['Flag', 'Why, or what to do'], refused),
  });
}

function flagsTable(flags: Record<string, Flag>): string {
  return table(
    ['Flag', 'Default', 'Meaning'],
    Object.entries(flags).map(([key, flag]) => [
      code(`--${flagName(key)}`),
      code(flag.default ?? ''),
      prose(flag.help),
    ]),
  );
}
