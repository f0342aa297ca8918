/** The errors and events about resourceVersions that clients recognize, in kube-apiserver's own form. */
import { Readable } from 'node:stream';
import type { WatchOptions } from '../../../apis/meta/options.js';
import { expired, StatusError } from '../../../apis/meta/status.js';
import type { Item } from '../item.js';
import type { WatchEvent, WatchStream } from '../resource.js';

export function tooOld(version: number, oldest: number): StatusError {
  return expired(`too old resource version: ${version} (${oldest})`);
}

export function tooLargeVersion(version: number, current: number): StatusError {
  const causes = [{ reason: 'ResourceVersionTooLarge', message: 'Too large resource version' }];
  return new StatusError(504, 'Timeout', `Timeout: Too large resource version: ${version}, current: ${current}`, {
    details: { causes, retryAfterSeconds: 1 },
  });
}

/** Kubernetes answers 200 to a watch from a version that it cannot serve, and sends the error as the only event. */
export function refusedWatch(error: StatusError): WatchStream {
  return Readable.from([[{ type: 'ERROR', error }]]);
}

/** The bookmark that follows the initial events of a streaming list. None for any other watch. */
export function initialEventsEnd(options: WatchOptions, version: number | string): WatchEvent[] {
  if (!options.sendInitialEvents || !options.allowWatchBookmarks) return [];
  return [{ type: 'BOOKMARK', resourceVersion: String(version), initialEventsEnd: true }];
}

/** The start of a watch that begins with the current state, as one batch. */
export function initialEvents(items: readonly Item[], options: WatchOptions, version: number | string): WatchEvent[] {
  return [...items.map((item): WatchEvent => ({ type: 'ADDED', item })), ...initialEventsEnd(options, version)];
}
