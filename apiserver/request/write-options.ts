import { field, type FieldError } from '../../apis/meta/field-errors.js';
import type { FieldValidation, PatchType, WriteOptions } from '../../apis/meta/options.js';
import { refuseInvalidOptions } from './errors.js';
import { booleanParameter } from './query.js';

const MAX_MANAGER_BYTES = 128;
const UNPRINTABLE = /[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu;
const FIELD_VALIDATIONS = ['', 'Ignore', 'Strict', 'Warn'];

export function dryRunProblems(values: readonly string[]): FieldError[] {
  const unknown = values.find((value) => value !== 'All');
  return unknown === undefined ? [] : [field.notSupported('dryRun', unknown, ['All'])];
}

function* managerProblems(manager: string): Generator<FieldError> {
  if (Buffer.byteLength(manager) > MAX_MANAGER_BYTES) {
    yield field.tooLong('fieldManager', `may not be more than ${MAX_MANAGER_BYTES} bytes`);
  }
  const position = manager.search(UNPRINTABLE);
  if (position >= 0) yield field.invalid('fieldManager', manager, `invalid character at position ${position}`);
}

/** `kubectl/v1.34.3 (linux/amd64)` is `kubectl`. */
function managerFromUserAgent(userAgent: string): string {
  // Node reads a header's bytes as Latin-1.
  const [product = ''] = Buffer.from(userAgent, 'latin1').toString().split('/', 1);
  const printable = product.replace(UNPRINTABLE, '');
  const { read } = new TextEncoder().encodeInto(printable, new Uint8Array(MAX_MANAGER_BYTES));
  return printable.slice(0, read) || 'unknown';
}

/** `problems` are those that the caller has found already, so that one 422 reports them all. */
export function parseWriteOptions(
  kind: string,
  query: URLSearchParams,
  userAgent = '',
  problems: FieldError[] = [],
): WriteOptions {
  const manager = query.get('fieldManager') ?? '';
  const dryRun = query.getAll('dryRun');
  const validation = query.get('fieldValidation') ?? '';
  const causes = [...problems, ...managerProblems(manager), ...dryRunProblems(dryRun)];
  if (!FIELD_VALIDATIONS.includes(validation)) {
    causes.push(field.notSupported('fieldValidation', validation, FIELD_VALIDATIONS));
  }
  refuseInvalidOptions(kind, causes);
  return {
    dryRun: dryRun.length > 0,
    fieldManager: manager || managerFromUserAgent(userAgent),
    fieldValidation: (validation || 'Warn') as FieldValidation,
    stated: { fieldManager: manager || undefined, fieldValidation: validation || undefined },
  };
}

export function parsePatchOptions(type: PatchType, query: URLSearchParams, userAgent = ''): WriteOptions {
  const force = booleanParameter(query, 'force');
  const problems: FieldError[] = [];
  if (type === 'apply' && !query.get('fieldManager')) {
    problems.push(field.required('fieldManager', 'is required for apply patch'));
  }
  if (type !== 'apply' && force !== undefined) {
    problems.push(field.forbidden('force', 'may not be specified for non-apply patch'));
  }
  return { ...parseWriteOptions('PatchOptions', query, userAgent, problems), force };
}
