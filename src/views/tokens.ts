import { type Bins, rangeOf } from '../features/onset/tokens.js';
import type { Terminology } from '../terminology/terminology.js';
import { describeRange, VISITS } from './phrases.js';

/** An onset model's token in words: `HDL cholesterol 31 to 39 mg/dL`, `Smoking: former`. Empty if it needs none. */
export function describeToken(token: string, bins: Bins, terminology: Terminology): string {
  const [subject = '', detail] = token.split(/[#=]/);
  const title = terminology.title(subject) ?? VISITS[subject] ?? '';
  const range = rangeOf(token, bins);
  if (range) return `${title} ${describeRange(subject, range, terminology)}`;
  return title && detail ? `${title}: ${detail}` : title;
}
