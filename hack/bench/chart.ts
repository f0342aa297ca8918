import { CONTENDERS, figure } from './report.js';
import { NAMES, ROWS, type ByContender, type ContenderId, type Results, type Summary } from './results.js';

const COLORS: Record<ContenderId, string> = { ours: '#0969da', crd: '#8c959f', peer: '#d4820a', floor: '#1a7f37' };
const WIDTH = 760;
const MARGIN = 20;
const TOP = 100;
const BARS_LEFT = 250;
const BARS_WIDTH = 420;
const BAR_PITCH = 16;
const ROW_GAP = 14;

/** Bars of the medians. Each row has a scale of its own, since the rows differ a thousandfold. */
export function drawChart({ rows, failures, setup }: Results): string {
  const measured = ROWS.flatMap(({ id, title }) => {
    const summaries = rows[id];
    const shown = CONTENDERS.filter((contender) => summaries?.[contender] ?? failures[id]?.[contender]);
    return summaries ? [{ title, summaries, shown }] : [];
  });
  const contenders = CONTENDERS.filter((id) => measured.some(({ shown }) => shown.includes(id)));
  const topOf = (index: number): number =>
    measured.slice(0, index).reduce((top, { shown }) => top + shown.length * BAR_PITCH + ROW_GAP, TOP);
  const height = topOf(measured.length) + MARGIN - ROW_GAP;
  const legend = contenders.flatMap((id, index) => {
    const x = BARS_LEFT + index * 120;
    return [bar(x, 70, 12, id), text(x + 18, 81, NAMES[id])];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="Helvetica, Arial, sans-serif">`,
    '<title>Median time of each kind of request</title>',
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(MARGIN, 32, `Median time with ${figure(setup.applications)} applications`, 17),
    text(MARGIN, 52, `Shorter is better. Each row has its own scale. ${setup.watchers} watchers.`),
    ...legend,
    ...measured.flatMap(({ title, summaries, shown }, index) => drawRow(title, summaries, shown, topOf(index))),
    '</svg>\n',
  ].join('\n');
}

function drawRow(title: string, summaries: ByContender<Summary>, contenders: ContenderId[], top: number): string[] {
  const longest = Math.max(...Object.values(summaries).map(({ medianMs }) => medianMs));
  const bars = contenders.flatMap((id, index) => {
    const ms = summaries[id]?.medianMs;
    const y = top + index * BAR_PITCH;
    if (ms === undefined) return [text(BARS_LEFT, y + 11, `${NAMES[id]} failed`)];
    const width = Math.max(1, Math.round((ms / longest) * BARS_WIDTH));
    return [bar(BARS_LEFT, y, width, id), text(BARS_LEFT + width + 6, y + 11, `${figure(ms)} ms`)];
  });
  return [text(MARGIN, top + (contenders.length * BAR_PITCH) / 2 + 3, title, 13), ...bars];
}

function bar(x: number, y: number, width: number, id: ContenderId): string {
  return `<rect x="${x}" y="${y}" width="${width}" height="13" fill="${COLORS[id]}"/>`;
}

function text(x: number, y: number, content: string, size = 12): string {
  return `<text x="${x}" y="${y}" font-size="${size}" fill="#1f2328">${content}</text>`;
}
