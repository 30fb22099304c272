// Markdown with aligned columns, which reads well in a terminal and in a model card.

export const formatScore = (score: number | undefined): string => score?.toFixed(3) ?? '-';
export const formatPercent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

export function formatTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, i) => Math.max(3, title.length, ...rows.map((row) => row[i]!.length)));
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, i) => cell.padEnd(widths[i]!)).join(' | ')} |`)
    .join('\n');
}
