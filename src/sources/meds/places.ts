import { groupBy } from '../../platform/groups.js';
import { compareText, type Home, type Provider, type Timeline } from '../../timeline/timeline.js';

/** A row about where a person lives or who looks after them. One with a time holds from then on. */
export interface PlaceRow {
  readonly part: 'latitude' | 'longitude' | 'postalCode' | 'provider';
  readonly start?: number;
  readonly text?: string;
  readonly value?: number;
}

function homeOf(start: number | undefined, rows: readonly PlaceRow[]): Home {
  const find = (wanted: PlaceRow['part']): PlaceRow | undefined => rows.find(({ part }) => part === wanted);
  const [latitude = NaN, longitude = NaN] = [find('latitude')?.value, find('longitude')?.value];
  const valid = Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 && (latitude !== 0 || longitude !== 0);
  return { start, position: valid ? { latitude, longitude } : undefined, postalCode: find('postalCode')?.text };
}

/** The rows of one time make one home. */
export function placesOf(rows: readonly PlaceRow[]): Pick<Timeline, 'homes' | 'primaryCare'> {
  if (rows.length === 0) return {};
  const sorted = rows.toSorted(
    (a, b) =>
      (a.start ?? -Number.MAX_VALUE) - (b.start ?? -Number.MAX_VALUE) || compareText(a.text ?? '', b.text ?? ''),
  );
  const addresses = sorted.filter(({ part }) => part !== 'provider');
  const homes = [...groupBy(addresses, ({ start }) => start)].map(([start, own]) => homeOf(start, own));
  const primaryCare = sorted.flatMap(({ part, start, text }): Provider | [] =>
    part === 'provider' && text ? { id: text, start } : [],
  );
  return {
    homes: homes.length > 0 ? homes : undefined,
    primaryCare: primaryCare.length > 0 ? primaryCare : undefined,
  };
}
