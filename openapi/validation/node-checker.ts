import { Ajv, type SchemaObject, type ValidateFunction } from 'ajv';
import { canonicalJson, isNumber, jsonEqual, numericValue, type Json } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { compilePattern } from '../pattern.js';
import { typesOf } from '../structure.js';
import { DISTINCT_ITEMS, logicKeywords, sizeKeywords, toAjvData, valueKeywords } from './ajv-schema.js';
import { FORMATS } from './formats.js';

const KEYWORD_GROUPS = {
  value: valueKeywords,
  size: sizeKeywords,
  logic: logicKeywords,
  type: (schema: Schema) => valueKeywords({ ...schema, ...NO_NUMBER_RULES }),
};
const NO_NUMBER_RULES = { enum: undefined, minimum: undefined, maximum: undefined, multipleOf: undefined };

type KeywordGroup = keyof typeof KEYWORD_GROUPS;

/**
 * Checks a value against the keywords of one schema node, with ajv. Each `check` method gives the keyword that failed.
 * A node is compiled when a value first reaches it, and nodes with the same keywords share the compiled code.
 */
export class NodeChecker {
  #ajv?: Ajv;
  readonly #byNode = new Map<Schema, Partial<Record<KeywordGroup, ValidateFunction | null>>>();
  readonly #byText = new Map<string, ValidateFunction>();

  checkValue(schema: Schema, value: Json): string | undefined {
    if (!isNumber(value)) return this.#run(schema, 'value', schema.enum ? toAjvData(value) : value);
    const number = numericValue(value);
    if (typeof number === 'bigint')
      return this.#run(schema, 'type', Number(number)) ?? checkInt64(schema, number, value);
    // JSON Schema counts 1e30 as an integer, but it does not fit the int64 that clients decode into.
    if (Math.abs(number) > Number.MAX_SAFE_INTEGER && typesOf(schema)?.includes('number') === false) return 'type';
    return this.#run(schema, 'value', number);
  }

  checkSize(schema: Schema, value: Json): string | undefined {
    return this.#run(schema, 'size', value);
  }

  hasLogic(schema: Schema): boolean {
    return this.#validator(schema, 'logic') !== null;
  }

  checkLogic(schema: Schema, value: Json): string | undefined {
    return this.#run(schema, 'logic', toAjvData(value));
  }

  #run(schema: Schema, group: KeywordGroup, data: Json): string | undefined {
    const validate = this.#validator(schema, group);
    if (!validate || validate(data)) return undefined;
    // Errors from inside `anyOf` and the like come first. The last error names this node's own keyword.
    return validate.errors?.at(-1)?.schemaPath.split('/')[1] ?? group;
  }

  #validator(schema: Schema, group: KeywordGroup): ValidateFunction | null {
    let groups = this.#byNode.get(schema);
    if (!groups) this.#byNode.set(schema, (groups = {}));
    if (groups[group] === undefined) groups[group] = this.#compile(KEYWORD_GROUPS[group](schema));
    return groups[group];
  }

  #compile(keywords: SchemaObject): ValidateFunction | null {
    const text = JSON.stringify(keywords);
    if (text === '{}') return null;
    let validate = this.#byText.get(text);
    if (!validate) this.#byText.set(text, (validate = (this.#ajv ??= createAjv()).compile(keywords)));
    return validate;
  }
}

function createAjv(): Ajv {
  return new Ajv({
    // `parseSchema` has checked the schema, and ajv's meta-schema would take longer to compile than any of ours.
    meta: false,
    validateSchema: false,
    strict: false,
    strictNumbers: true,
    logger: false,
    messages: false,
    ownProperties: true,
    multipleOfPrecision: 9,
    formats: FORMATS,
    code: { optimize: false, regExp: Object.assign((source: string) => compilePattern(source), { code: 're2js' }) },
    keywords: [
      {
        keyword: DISTINCT_ITEMS,
        type: 'array',
        schema: false,
        validate: (items: Json[]) => new Set(items.map(canonicalJson)).size === items.length,
      },
    ],
  });
}

/** Checks an integer above 2^53 exactly, since ajv would round it. */
function checkInt64(schema: Schema, number: bigint, value: Json): string | undefined {
  const [minimum, maximum, factor] = [schema.minimum, schema.maximum, schema.multipleOf].map((limit) =>
    isNumber(limit) ? numericValue(limit) : undefined,
  );
  if (schema.enum && !schema.enum.some((choice) => jsonEqual(choice, value))) return 'enum';
  if (minimum !== undefined && (schema.exclusiveMinimum ? number <= minimum : number < minimum)) return 'minimum';
  if (maximum !== undefined && (schema.exclusiveMaximum ? number >= maximum : number > maximum)) return 'maximum';
  if (factor !== undefined && Number.isInteger(Number(factor)) && number % BigInt(factor) !== 0n) return 'multipleOf';
  return undefined;
}
