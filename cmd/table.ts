import { stringify, type Json } from '../apis/meta/json.js';
import { shorten } from '../apis/meta/shorten.js';

const GAP = '  ';
/** Every row is as wide as the longest, and tenants choose their values. */
const MAX_VALUE_BYTES = 300;

/** Replaces control characters, so that text from the cluster cannot break a line or send terminal escapes. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ');
}

/** Aligned columns, as kubectl prints them: one line for each row. */
export function formatTable(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = (cells[0] ?? []).map((_, i) => cells.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), 0));
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join(GAP)
      .trimEnd(),
  );
}

/** A value of a spec as a cell. Null stands for no value. */
export function valueCell(value: Json): string {
  return value === null ? '<none>' : shorten(stringify(value), MAX_VALUE_BYTES);
}
