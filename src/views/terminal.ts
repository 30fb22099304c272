import { styleText } from 'node:util';
import type { Card } from './card.js';
import { plainText } from './markdown.js';

/** Text from a chart, with nothing in it that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, ' ');
}

/** Cards as text for a terminal. */
export function renderCards(cards: readonly Card[]): string {
  const colour = process.stdout.isTTY && process.stdout.hasColors();
  const style = (format: 'bold' | 'yellow' | 'cyan', text: string): string => (colour ? styleText(format, text) : text);
  return cards
    .map(({ summary, detail, indicator, suggestions = [] }) => {
      const body = [
        ...plainText(detail, (text) => style('bold', text)).split(/\n+/),
        ...suggestions.map(({ label }) => `[ ] ${label}`),
      ];
      const edge = (glyph: string): string => style(indicator === 'warning' ? 'yellow' : 'cyan', glyph);
      return [`${edge('┌')} ${style('bold', summary)}`, ...body.map((line) => `${edge('│')} ${line}`), edge('└')].join(
        '\n',
      );
    })
    .join('\n');
}
