const NOUNS: Record<string, string> = { array: 'a list', integer: 'an integer', object: 'an object', null: 'null' };

/** Such as "an integer or a string". */
export function aValueOf(types: readonly string[] | undefined): string {
  return types?.map((type) => NOUNS[type] ?? `a ${type}`).join(' or ') ?? 'of any type';
}
