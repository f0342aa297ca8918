import { describeFieldError } from '../../apis/meta/field-errors.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import type { StatusError } from '../../apis/meta/status.js';
import { hasDefault } from '../../openapi/defaulting/defaults.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import { pathInMessage, pathOf } from './field-paths.js';
import type { Manifest } from './manifest.js';
import type { Finding } from './report.js';

const UNKNOWN_FIELD = /unknown field ("(?:[^"\\]|\\.)*")/g;

/** A finding for each cause of the server's refusal, at the field that it speaks of. */
export function findingsOf(manifest: Manifest, { code, reason, message, details }: StatusError): Finding[] {
  const refusal = (text: string, path = pathInMessage(manifest.value, text)): Finding => ({
    ...manifest.finding('error', text, path),
    code,
    reason,
  });
  if (details?.causes?.length) {
    return details.causes.map((cause) => ({
      ...refusal(describeFieldError(cause)),
      reason: cause.reason ?? reason,
      field: cause.field,
    }));
  }
  if (code === 409) return [refusal(message, ['metadata', 'name'])];
  if (!message.includes('strict decoding error')) return [refusal(message)];
  return Array.from(message.matchAll(UNKNOWN_FIELD), ([text, quoted = '""']) =>
    refusal(text, pathOf(manifest.value, JSON.parse(quoted) as string)),
  );
}

/** Whether the finding is of a missing field that the platform's values could supply in full. */
export function mayBeFilled({ schema, defaultRules }: Definition, { reason, field = '' }: Finding): boolean {
  const paths = defaultRules.map(({ name }) => `spec.${name}`);
  const isFilled = (path: string, node: Schema = {}): boolean =>
    paths.includes(path) ||
    (paths.some((one) => one.startsWith(`${path}.`)) &&
      (node.required ?? []).every(
        (key) => hasDefault(memberSchema(node, key)) || isFilled(`${path}.${key}`, memberSchema(node, key)),
      ));
  const [, ...keys] = field.split('.');
  const node = keys.reduce<Schema | undefined>((parent, key) => parent && memberSchema(parent, key), schema);
  return reason === 'FieldValueRequired' && isFilled(field, node);
}
