import type { ListOptions } from '../../apis/meta/options.js';

/** The console watches again only from a newer version, and its last watch may have ended on another replica. */
export function wantsMostRecent({ resourceVersion, userAgent = '' }: ListOptions): boolean {
  return !resourceVersion && userAgent.startsWith('Mozilla/');
}
