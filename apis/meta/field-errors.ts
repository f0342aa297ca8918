import { isObject, stringify, type Json } from './json.js';

/** One cause of a 422, in the shape of `Status.details.causes`. */
export type FieldError = { reason: string; message: string; field: string };

const MAX_SHOWN = 120;
const MAX_KEY_SHOWN = 256;

/** A user's value, short enough for a message. */
export function show(value: Json | undefined): string {
  if (Array.isArray(value)) return '"array"';
  if (isObject(value)) return '"object"';
  if (typeof value === 'string' && value.length > MAX_SHOWN) return stringify(`${value.slice(0, MAX_SHOWN)}...`);
  return stringify(value ?? null);
}

function fieldError(reason: string, field: string, ...parts: string[]): FieldError {
  return { reason, message: parts.filter(Boolean).join(': '), field };
}

export const field = {
  required: (path: string, detail = ''): FieldError => fieldError('FieldValueRequired', path, 'Required value', detail),
  invalid: (path: string, value: Json | undefined, detail: string): FieldError =>
    fieldError('FieldValueInvalid', path, 'Invalid value', show(value), detail),
  typeInvalid: (path: string, value: Json | undefined, detail: string): FieldError =>
    fieldError('FieldValueTypeInvalid', path, 'Invalid value', show(value), detail),
  notSupported: (path: string, value: Json | undefined, supported: readonly Json[]): FieldError => {
    const detail = `supported values: ${supported.map(show).join(', ')}`;
    return fieldError('FieldValueNotSupported', path, 'Unsupported value', show(value), detail);
  },
  duplicate: (path: string, value: Json): FieldError =>
    fieldError('FieldValueDuplicate', path, 'Duplicate value', show(value)),
  forbidden: (path: string, detail: string): FieldError => fieldError('FieldValueForbidden', path, 'Forbidden', detail),
  tooLong: (path: string, detail: string): FieldError => fieldError('FieldValueTooLong', path, 'Too long', detail),
  tooMany: (path: string, count: number, detail: string): FieldError =>
    fieldError('FieldValueTooMany', path, 'Too many', String(count), detail),
  internal: (path: string, detail: string): FieldError => fieldError('InternalError', path, 'Internal error', detail),
};

export function describeFieldError({ field: path, message = '' }: Partial<FieldError>): string {
  return path ? `${path}: ${message}` : message;
}

/** The field path of an object's member. Keys are users' text, so a huge one is cut short. */
export function memberPath(parent: string, key: string): string {
  const shown = key.length > MAX_KEY_SHOWN ? `${key.slice(0, MAX_KEY_SHOWN)}...` : key;
  return parent ? `${parent}.${shown}` : shown;
}

/** One error if there is a problem, and none otherwise. */
export function invalidIf(path: string, value: Json | undefined, problem: string | false | undefined): FieldError[] {
  return problem ? [field.invalid(path, value, problem)] : [];
}
