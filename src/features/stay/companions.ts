import { groupBy } from '../../platform/groups.js';
import { DAY_MS } from '../../platform/time.js';
import { categoryOf, type TimelineEvent } from '../../timeline/timeline.js';
import type { Feature } from '../feature.js';
import { curve, featuresOf, flag } from './signs.js';
import type { Stay } from './stay.js';

/** A survey follows a person for about two years, so the model knows nothing of older diagnoses. */
const EARLIER_DAYS = 2 * 365 + 1;

const PERSON = [
  curve('age', [0, 18, 40, 65, 85], ({ age }) => ({ value: age, subject: 'age', events: [] })),
  flag('male', ({ sex }) => ({ value: Number(sex === 'male'), subject: 'sex', events: [] })),
];
export const PERSON_FEATURE_NAMES: readonly string[] = PERSON.flatMap(({ names }) => names);

/** Age, sex, the visit's drugs, and the categories of its own and of recent diagnoses. */
export function companionFeatures(stay: Stay, own: readonly TimelineEvent[]): Feature[] {
  const recent = stay.earlierDiagnoses.filter(({ time }) => stay.start - time <= EARLIER_DAYS * DAY_MS);
  const tokens = groupBy([...recent, ...own, ...stay.drugs.during], ({ kind, code }) =>
    kind === 'diagnosis' ? `ICD10CM/${categoryOf(code)}` : code,
  );
  const features = featuresOf(PERSON, { ...stay, dialysed: false });
  for (const [token, events] of tokens) features.push({ name: token, subject: token, value: 1, events });
  return features;
}
