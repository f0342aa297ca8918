const MAX_KEY_SHOWN = 256;

/** The field path of an object's member. Keys are users' text, so a huge one is cut short. */
export function memberPath(parent: string, key: string): string {
  const shown = key.length > MAX_KEY_SHOWN ? `${key.slice(0, MAX_KEY_SHOWN)}...` : key;
  return parent ? `${parent}.${shown}` : shown;
}
