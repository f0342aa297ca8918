import { field, type FieldError } from '../../apis/meta/field-errors.js';
import { checkSupportedFields, exactValue, parseFieldSelector } from '../../apis/meta/field-selector.js';
import { parseLabelSelector } from '../../apis/meta/label-selector.js';
import type { GetOptions, ListOptions, Selectors, WatchOptions } from '../../apis/meta/options.js';
import { badRequest } from '../../apis/meta/status.js';
import { MAX_TIMER_MS } from '../../client/concurrency/deadline.js';
import { refuseInvalidOptions } from './errors.js';
import { booleanParameter, integerParameter, resourceVersionParameter } from './query.js';

const MATCH = 'resourceVersionMatch';
const MIN_DEFAULT_WATCH_MS = 30 * 60 * 1000;
/** Bounds the CPU and memory of one selector, which is tested against every object. A 1 MiB URL could hold far more. */
const MAX_SELECTOR_PARTS = 10_000;

/** The parameters that lists and watches share, before the rules of either. */
interface ListParameters {
  selectors: Selectors;
  resourceVersion?: string;
  match?: string;
  token?: string;
  limit: number;
  timeoutSeconds: number;
  sendInitialEvents?: boolean;
}

function parseSelectors(query: URLSearchParams, selectableFields?: readonly string[]): Selectors {
  const fieldSelector = parseFieldSelector(query.get('fieldSelector') ?? '');
  checkSupportedFields(fieldSelector, selectableFields);
  const labelSelector = parseLabelSelector(query.get('labelSelector') ?? '');
  const parts = labelSelector.reduce((sum, { values }) => sum + Math.max(1, values.length), fieldSelector.length);
  if (parts > MAX_SELECTOR_PARTS) {
    throw badRequest(`the selectors have ${parts} terms and values; the limit is ${MAX_SELECTOR_PARTS}`);
  }
  return { labelSelector, fieldSelector };
}

function parseParameters(query: URLSearchParams, selectableFields?: readonly string[]): ListParameters {
  return {
    selectors: parseSelectors(query, selectableFields),
    resourceVersion: resourceVersionParameter(query),
    match: query.get(MATCH) || undefined,
    token: query.get('continue') || undefined,
    limit: integerParameter(query, 'limit') ?? 0,
    timeoutSeconds: integerParameter(query, 'timeoutSeconds') ?? 0,
    sendInitialEvents: booleanParameter(query, 'sendInitialEvents'),
  };
}

function forbiddenMatch(when: string): FieldError {
  return field.forbidden(MATCH, `${MATCH} ${when}`);
}

function* listProblems({ resourceVersion, match, token, sendInitialEvents }: ListParameters): Generator<FieldError> {
  if (match) {
    if (!resourceVersion) yield forbiddenMatch('is forbidden unless resourceVersion is provided');
    if (token) yield forbiddenMatch('is forbidden when continue is provided');
    if (match !== 'Exact' && match !== 'NotOlderThan') {
      yield field.notSupported(MATCH, match, ['Exact', 'NotOlderThan', '']);
    }
    if (match === 'Exact' && resourceVersion === '0') {
      yield forbiddenMatch('"exact" is forbidden for resourceVersion "0"');
    }
  }
  if (sendInitialEvents !== undefined) {
    yield field.forbidden('sendInitialEvents', 'sendInitialEvents is forbidden for list');
  }
}

function* watchProblems({ match, token, sendInitialEvents }: ListParameters): Generator<FieldError> {
  if (sendInitialEvents !== undefined && match !== 'NotOlderThan') {
    yield field.forbidden(MATCH, `sendInitialEvents requires setting ${MATCH} to NotOlderThan`);
  }
  if (!match) return;
  if (sendInitialEvents === undefined) {
    yield forbiddenMatch('is forbidden for watch unless sendInitialEvents is provided');
  }
  if (match !== 'NotOlderThan') yield field.notSupported(MATCH, match, ['NotOlderThan']);
  if (token) yield forbiddenMatch('is forbidden when continue is provided');
}

export function parseGetOptions(query: URLSearchParams): GetOptions {
  if (booleanParameter(query, 'export')) {
    throw badRequest('the export parameter, deprecated since v1.14, is no longer supported');
  }
  return { resourceVersion: resourceVersionParameter(query) };
}

export function parseListOptions(
  query: URLSearchParams,
  userAgent = '',
  selectableFields?: readonly string[],
): ListOptions {
  const parameters = parseParameters(query, selectableFields);
  refuseInvalidOptions('ListOptions', [...listProblems(parameters)]);
  const { selectors, resourceVersion, match, token, limit } = parameters;
  if (token && resourceVersion && resourceVersion !== '0') {
    throw badRequest('specifying resource version is not allowed when using continue');
  }
  return {
    ...selectors,
    resourceVersion,
    resourceVersionMatch: match as ListOptions['resourceVersionMatch'],
    limit: limit > 0 ? Math.min(limit, Number.MAX_SAFE_INTEGER) : undefined,
    continue: token,
    userAgent,
  };
}

/** A watch that names no version to start after begins with the current state, as a streaming list does. */
function withWatchDefaults(parameters: ListParameters): ListParameters {
  const { resourceVersion = '0', match, sendInitialEvents } = parameters;
  if (resourceVersion !== '0' || match || sendInitialEvents !== undefined) return parameters;
  return { ...parameters, sendInitialEvents: true, match: 'NotOlderThan' };
}

function narrowedTo(name: string, selectors: Selectors): Selectors {
  const { fieldSelector } = selectors;
  if (fieldSelector.length > 0 && exactValue(fieldSelector, 'metadata.name') !== name) {
    throw badRequest("fieldSelector metadata.name doesn't match requested name");
  }
  return { ...selectors, fieldSelector: [...fieldSelector, { key: 'metadata.name', operator: 'In', value: name }] };
}

/** The default is random, so that watches that began together do not all come back together. */
function watchTimeoutMs(seconds: number): number {
  if (seconds === 0) return Math.round(MIN_DEFAULT_WATCH_MS * (1 + Math.random()));
  return Math.min(Math.max(seconds * 1000, 0), MAX_TIMER_MS);
}

/** `name` is the one in a legacy `/watch/` path, or empty. */
export function parseWatchOptions(
  query: URLSearchParams,
  name: string,
  selectableFields?: readonly string[],
): WatchOptions {
  const parameters = withWatchDefaults(parseParameters(query, selectableFields));
  refuseInvalidOptions('ListOptions', [...watchProblems(parameters)]);
  const { selectors, resourceVersion, sendInitialEvents, timeoutSeconds } = parameters;
  return {
    ...(name ? narrowedTo(name, selectors) : selectors),
    resourceVersion,
    sendInitialEvents,
    allowWatchBookmarks: booleanParameter(query, 'allowWatchBookmarks') ?? false,
    timeoutMs: watchTimeoutMs(timeoutSeconds),
  };
}
