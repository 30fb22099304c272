/** One cell of a CSV file. Text stays text in a spreadsheet, even if it looks like a formula. */
export function csvCell(text: string): string {
  if (/^(?:-?\d+|\w[\w.-]*)$/.test(text)) return text;
  return `"${/^(?:[\t\r]|\s*[=+\-@])/.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}
