import { format, resolveConfig } from 'prettier';
import { packageFile } from '../../controlplane/system/package-files.js';

export type GeneratedFile = { path: string; text: string };

/** Formats the text as the lint wants it. `file` is a path from the repository's root. */
export async function generatedFile(file: string, text: string): Promise<GeneratedFile> {
  const path = packageFile(file);
  return { path, text: await format(text, { ...(await resolveConfig(path)), filepath: path }) };
}
