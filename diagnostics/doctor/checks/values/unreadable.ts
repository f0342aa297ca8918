import { UnreadableValues } from '../../../../registry/apps/platform-defaults/values.js';

/** What `read` gives, or why the Secret's content does not allow it. */
export function orUnreadable<T>(read: () => T): T | UnreadableValues {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnreadableValues) return error;
    throw error;
  }
}
