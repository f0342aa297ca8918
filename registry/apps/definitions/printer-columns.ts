import { parseTimestamp } from '../../../apis/cel/library/time.js';
import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import { parseJsonPath, type JsonPath } from '../../../apis/meta/json-path.js';
import { isNumber, numericValue, plainText, type Json } from '../../../apis/meta/json.js';
import { fail, parseKeys } from '../../../apis/meta/mistakes.js';
import type { Cell, Column } from '../../../apis/meta/types.js';
import { textCell } from '../../generic/columns.js';

const KEYS = ['name', 'type', 'jsonPath', 'description', 'format', 'priority'];
const FORMATS = ['byte', 'date', 'date-time', 'double', 'float', 'int32', 'int64', 'password'];
const MAX_PRIORITY = 2 ** 31 - 1;

/** For each type of column, the cell of a value. One of another type gives an empty cell. */
const CELLS: Record<Column['type'], (value: Json) => Cell> = {
  boolean: (value) => (typeof value === 'boolean' ? value : null),
  date: (value) => (typeof value === 'string' ? dateCell(value) : null),
  integer: (value) => (isNumber(value) ? truncated(numericValue(value)) : null),
  number: (value) => (isNumber(value) ? Number(numericValue(value)) : null),
  string: (value) => textCell(plainText(value)),
};

/** Reads a list in the shape of a CRD's `additionalPrinterColumns`. */
export function parsePrinterColumns(annotation: string | undefined): Column[] {
  return parseAnnotationList(annotation, KEYS, ({ name, type, jsonPath, description = '', format, priority = 0 }) => {
    const { jsonPath: find, ...column } = parseKeys({
      name: () => (typeof name === 'string' && name) || fail('name must be the heading of the column'),
      type: () => (isColumnType(type) ? type : fail(`type must be one of ${Object.keys(CELLS).join(', ')}`)),
      jsonPath: () => parseColumnPath(jsonPath),
      description: () => (typeof description === 'string' ? description : fail('description must be a string')),
      format: () => (format ? parseFormat(format) : undefined),
      priority: () => parsePriority(priority),
    });
    return {
      ...column,
      description: column.description || `The value at ${plainText(jsonPath ?? '')}.`,
      cell(object) {
        const [value] = find(object);
        return value === undefined || value === null ? null : CELLS[column.type](value);
      },
    };
  });
}

function parseColumnPath(jsonPath: Json | undefined): JsonPath {
  if (typeof jsonPath === 'string' && jsonPath.startsWith('.')) return parseJsonPath(jsonPath.trimEnd());
  throw new Error('jsonPath must start with a dot, such as .spec.size');
}

function parseFormat(format: Json): string {
  return FORMATS.find((known) => known === format) ?? fail(`format must be one of ${FORMATS.join(', ')}`);
}

function parsePriority(priority: Json): number {
  if (typeof priority === 'number' && Number.isInteger(priority) && Math.abs(priority) <= MAX_PRIORITY) return priority;
  throw new Error('priority must be an integer: 0, or 1 for a column of -o wide');
}

function isColumnType(type: Json | undefined): type is Column['type'] {
  return typeof type === 'string' && Object.hasOwn(CELLS, type);
}

function truncated(value: number | bigint): Cell {
  return typeof value === 'number' ? Math.trunc(value) : value;
}

function dateCell(text: string): Cell {
  if (!text) return '<unknown>';
  return parseTimestamp(text) ? Date.parse(text) : '<invalid>';
}
