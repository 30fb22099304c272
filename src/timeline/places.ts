import type { Home, Position, Timeline } from './timeline.js';

const EARTH_RADIUS_KM = 6371.0088;
const RADIANS = Math.PI / 180;

/** Along the great circle, by the haversine formula. */
export function distanceKm(a: Position, b: Position): number {
  const haversine = (degrees: number): number => Math.sin((degrees * RADIANS) / 2) ** 2;
  const cosines = Math.cos(a.latitude * RADIANS) * Math.cos(b.latitude * RADIANS);
  const h = haversine(b.latitude - a.latitude) + cosines * haversine(b.longitude - a.longitude);
  return 2 * EARTH_RADIUS_KM * Math.asin(Math.min(1, Math.sqrt(h)));
}

/** Where the patient lived then. */
export function homeAt({ homes }: Timeline, at: number): Home | undefined {
  return homes?.findLast(({ start = -Infinity, end = Infinity }) => start <= at && at <= end);
}

export function primaryCareAt({ primaryCare }: Timeline, at: number): string | undefined {
  return primaryCare?.findLast(({ start = -Infinity }) => start <= at)?.id;
}
