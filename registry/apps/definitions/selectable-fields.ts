import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import { schemaAt, type Schema } from '../../../apis/meta/schema.js';
import { typesOf } from '../../../openapi/structure.js';
import { STATUS_SCHEMA } from '../status/schema.js';

/** As for a CRD. */
const MAX_FIELDS = 8;
const TYPES = ['string', 'integer', 'boolean'];
const PATH = /^\.(spec|status)(\.[^.[\]\s,=!\\]+)+$/;

/** Reads a list in the shape of a CRD's `selectableFields`. Gives the keys of selectors, such as `spec.version`. */
export function parseSelectableFields(annotation: string | undefined, spec: Schema): string[] {
  const root = { properties: { spec, status: STATUS_SCHEMA } };
  const fields = parseAnnotationList(annotation, ['jsonPath'], ({ jsonPath }) => {
    if (typeof jsonPath !== 'string' || !PATH.test(jsonPath)) {
      throw new Error('jsonPath must be a dotted path within .spec or .status, such as .spec.version');
    }
    const field = jsonPath.slice(1);
    const schema = schemaAt(root, field.split('.'));
    if (!schema) throw new Error(`the schema does not declare ${jsonPath}`);
    if (!typesOf(schema)?.every((type) => TYPES.includes(type))) {
      throw new Error(`${jsonPath} must be a string, an integer or a boolean`);
    }
    return field;
  });
  const repeated = fields.find((field, index) => fields.indexOf(field) < index);
  if (repeated) throw new Error(`.${repeated} is listed twice`);
  if (fields.length > MAX_FIELDS) throw new Error(`has ${fields.length} fields; the limit is ${MAX_FIELDS}`);
  return fields;
}
