import fs from 'node:fs';
import path from 'node:path';
import { format, resolveConfig } from 'prettier';
import type { JsonObject } from '../../apis/meta/json.js';
import { packageFile } from '../../controlplane/system/package-files.js';

/** Holds a folder for each released version. */
export const RELEASES = packageFile('test/compatibility/releases');

/** One run of kubectl, with `manifest` on its standard input. */
export interface Step {
  args: string[];
  manifest?: JsonObject;
  /** Marks a step that its author would not run again, such as a create or a manifest that was edited later. */
  once?: true;
}

/** Objects of the host cluster, by their keys in etcd. */
export type StoredObjects = Record<string, JsonObject>;

export interface ObjectFixture {
  steps: Step[];
  stored: StoredObjects;
  /** The URL of the served object, and what the released server answered to a GET of it. */
  url: string;
  answer: JsonObject;
}

/** Some cases need 256 KiB of padding. A file has `<1000 x>` in place of a run of 1,000 times `x`. */
export async function writeFixture(file: string, content: unknown): Promise<void> {
  const text = JSON.stringify(content).replace(/x{100,}/g, (run) => `<${run.length} x>`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, await format(text, { ...(await resolveConfig(file)), parser: 'json' }));
}

export function readFixture<T>(file: string): T {
  const text = fs.readFileSync(file, 'utf8').replace(/<(\d+) x>/g, (_, length: string) => 'x'.repeat(Number(length)));
  return JSON.parse(text) as T;
}
