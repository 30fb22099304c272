import type { Position } from '../../timeline/timeline.js';

/** One spelling for each code. Programs that take a ZIP code for a number drop its leading zeros, or add `.0`. */
export function postalKey(text: string): string {
  const compact = text.toUpperCase().replace(/[\s'\p{Pd}]|\.0+$/gu, '');
  return /^\d{3,4}$/.test(compact) ? compact.padStart(5, '0') : compact;
}

/** A ZIP+4 that the table lacks has the centre of its ZIP code. */
export function centreOf(centres: ReadonlyMap<string, Position>, postalCode: string): Position | undefined {
  const key = postalKey(postalCode);
  return centres.get(key) ?? (/^\d{7,9}$/.test(key) ? centres.get(postalKey(key.slice(0, -4))) : undefined);
}
