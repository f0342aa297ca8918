import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import type { Json } from '../../../apis/meta/json.js';
import { parseKeys } from '../../../apis/meta/mistakes.js';
import { schemaAt, type Schema } from '../../../apis/meta/schema.js';
import { typesOf } from '../../../openapi/structure.js';
import { pathSuggestion } from '../../../openapi/validation/lookup.js';
import { STATUS_SCHEMA } from '../status/schema.js';

/** As for a CRD. */
const MAX_FIELDS = 8;
const TYPES = ['string', 'integer', 'boolean'];
const PATH = /^\.(spec|status)(\.[^.[\]\s,=!\\]+)+$/;

/** Reads a list in the shape of a CRD's `selectableFields`. Gives the keys of selectors, such as `spec.version`. */
export function parseSelectableFields(annotation: string | undefined, spec: Schema): string[] {
  const root = { properties: { spec, status: STATUS_SCHEMA } };
  const fields = parseAnnotationList(
    annotation,
    ['jsonPath'],
    ({ jsonPath }) => parseKeys({ jsonPath: () => parseField(jsonPath, root) }).jsonPath,
  );
  const repeated = fields.find((field, index) => fields.indexOf(field) < index);
  if (repeated) throw new Error(`.${repeated} is listed twice`);
  if (fields.length > MAX_FIELDS) throw new Error(`has ${fields.length} fields; the limit is ${MAX_FIELDS}`);
  return fields;
}

function parseField(jsonPath: Json | undefined, root: Schema): string {
  if (typeof jsonPath !== 'string' || !PATH.test(jsonPath)) {
    throw new Error('jsonPath must be a dotted path within .spec or .status, such as .spec.version');
  }
  const keys = jsonPath.slice(1).split('.');
  const schema = schemaAt(root, keys);
  if (!schema) throw new Error(`the schema does not declare ${jsonPath}${pathSuggestion(root, keys, '.')}`);
  if (!typesOf(schema)?.every((type) => TYPES.includes(type))) {
    throw new Error(`${jsonPath} must be a string, an integer or a boolean`);
  }
  return keys.join('.');
}
