import type { Sex } from '../timeline/timeline.js';
import type { Feature } from './feature.js';

const AGE_KNOTS = [0, 5, 12, 20, 30, 42, 55, 65, 75, 90];
const OLDEST = AGE_KNOTS.at(-1)!;
const KNOT_ASPECTS = AGE_KNOTS.map((knot) => `near ${knot}`);

/** About −1 at birth and 1 at the oldest age that is told apart; 0 when unknown. */
export function scaledAge(age: number | undefined): number {
  return age === undefined ? 0 : (2 * Math.min(age, OLDEST)) / OLDEST - 1;
}

/** Age is a parabola plus a linear spline, so a rare label gets a smooth curve and a common one its detail. */
export function demographicFeatures(age: number | undefined, sex: Sex | undefined): Feature[] {
  const features: Feature[] = [];
  const add = (name: string, aspect: string, value: number): number =>
    features.push({ name, aspect, subject: name, value, events: [] });
  if (age !== undefined) {
    add('age', 'linear', scaledAge(age));
    add('age', 'squared', scaledAge(age) ** 2);
    KNOT_ASPECTS.forEach((aspect, i) => add('age', aspect, hat(Math.min(age, OLDEST), i)));
  }
  if (sex !== undefined) {
    const sign = sex === 'female' ? 0.5 : -0.5;
    add('sex', 'female', sign);
    add('sex', 'female, near 30', age === undefined ? 0 : sign * Math.max(0, 1 - Math.abs(age - 30) / 22));
  }
  return features;
}

/** 1 at knot i, falling to 0 at its neighbours. */
function hat(age: number, i: number): number {
  const knot = AGE_KNOTS[i]!;
  if (age === knot) return 1;
  const neighbour = AGE_KNOTS[age < knot ? i - 1 : i + 1];
  return neighbour === undefined ? 0 : Math.max(0, 1 - (age - knot) / (neighbour - knot));
}
