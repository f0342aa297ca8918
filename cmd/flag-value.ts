import { messageOf } from '../apis/meta/status.js';
import type { FlagType } from './serve/flag-types.js';

/** Reads a flag of a client command as the server reads its own. `texts` are its occurrences. */
export function flagValue<T>(flag: string, type: FlagType<T>, texts: readonly string[]): T {
  try {
    return type.parse(texts);
  } catch (cause) {
    throw new Error(`invalid value ${JSON.stringify(texts.join())} for ${flag}: ${messageOf(cause)}`, { cause });
  }
}
