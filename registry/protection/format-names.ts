const MAX_LISTED = 20;

/** Names for a message, which stays readable however many there are. */
export function formatNames(names: readonly string[], limit = MAX_LISTED): string {
  const more = names.length - limit;
  return names.slice(0, limit).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
