import { parseTimestamp } from '../../../apis/cel/library/time.js';
import { parseAnnotationList } from '../../../apis/cozystack/annotation-list.js';
import { parseJsonPath } from '../../../apis/meta/json-path.js';
import { isNumber, numericValue, plainText, type Json } from '../../../apis/meta/json.js';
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
  return parseAnnotationList(annotation, KEYS, ({ name, type, jsonPath, description, format, priority = 0 }) => {
    if (typeof name !== 'string' || !name) throw new Error('name must be the heading of the column');
    if (!isColumnType(type)) throw new Error(`type must be one of ${Object.keys(CELLS).join(', ')}`);
    if (typeof jsonPath !== 'string' || !jsonPath.startsWith('.')) {
      throw new Error('jsonPath must start with a dot, such as .spec.size');
    }
    if (description !== undefined && typeof description !== 'string') throw new Error('description must be a string');
    const knownFormat = FORMATS.find((known) => known === format);
    if (format && !knownFormat) throw new Error(`format must be one of ${FORMATS.join(', ')}`);
    if (typeof priority !== 'number' || !Number.isInteger(priority) || Math.abs(priority) > MAX_PRIORITY) {
      throw new Error('priority must be an integer: 0, or 1 for a column of -o wide');
    }
    const find = parseJsonPath(jsonPath.trimEnd());
    return {
      name,
      type,
      format: knownFormat,
      description: description || `The value at ${jsonPath}.`,
      priority,
      cell(object) {
        const [value] = find(object);
        return value === undefined || value === null ? null : CELLS[type](value);
      },
    };
  });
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
