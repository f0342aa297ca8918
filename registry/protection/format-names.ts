/** Joins names for a message, and cuts a long list short: "a, b and 3 more". */
export function formatNames(names: readonly string[], limit = 20): string {
  const more = names.length - limit;
  return names.slice(0, limit).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
