import fs from 'node:fs';
import path from 'node:path';

export const KUBERNETES_VERSION = '1.34';

/** A set of programs that can be installed into the user's cache. */
export interface Source {
  /** The name of its folder in the cache. */
  id: string;
  title: string;
  tools: string[];
  /** Creates `folder`, with the tools in its `bin`. */
  install(folder: string, report: (step: string) => void): Promise<void>;
}

/** The path of the program in the first folder that has it. */
export function executableIn(folders: string[], name: string): string | undefined {
  return folders.map((folder) => path.resolve(folder, name)).find(isExecutable);
}

export function onPath(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return executableIn((env.PATH ?? '').split(path.delimiter).filter(Boolean), name);
}

export function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}
