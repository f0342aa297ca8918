import { shorten } from '../../apis/meta/shorten.js';
import type { Column } from '../../apis/meta/types.js';

const MAX_CELL_BYTES = 512;
/** What would break a row, or make a terminal show something else than the text. */
const UNPRINTABLE = /\s*[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+\s*/gu;

/** A cell for text that a tenant or a chart has chosen: one line of bounded length. */
export function textCell(text: string): string {
  return shorten(text, MAX_CELL_BYTES).replace(UNPRINTABLE, ' ').trim();
}

export const NAME_COLUMN: Column = {
  name: 'NAME',
  type: 'string',
  format: 'name',
  description: 'The name of the object.',
  cell: ({ metadata }) => metadata.name ?? '',
};

export const AGE_COLUMN: Column = {
  name: 'AGE',
  type: 'string',
  description: 'The time since it was created.',
  cell: 'age',
};
