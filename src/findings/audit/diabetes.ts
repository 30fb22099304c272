import { DIAGNOSES, DRUGS, LABS } from '../../features/stay/concepts.js';
import { currentResults, type Result, type Stay } from '../../features/stay/stay.js';
import { isAtLeast } from '../../timeline/timeline.js';
import { criterion, earlierDiagnosis, type Indicator, lastOfEach, support } from './indicator.js';
import { THRESHOLDS } from './thresholds.js';

const FASTING = 'Fasting glucose of 126 mg/dL or more (ADA)';

/** The ADA's thresholds, diabetes drugs and an earlier diagnosis. Short-acting insulin alone is no indicator. */
export function diabetesIndicators(stay: Stay): Indicator[] {
  const atLeast = (results: readonly Result[], limit: number): Result[] => results.filter((r) => isAtLeast(r, limit));
  const hba1c = stay.results(LABS.hba1c);
  const lastHba1c = hba1c.during.at(-1) ?? hba1c.before.at(-1);
  const highHba1c = atLeast(currentResults(stay, LABS.hba1c), THRESHOLDS.hba1c.value);
  const highFasting = atLeast(stay.results(LABS.fastingGlucose).during, THRESHOLDS.fastingGlucose.value);
  const highRandom = atLeast(stay.results(LABS.glucose).during, THRESHOLDS.randomGlucose.value);
  // Heart failure, or a normal HbA1c, makes another use of the drug the likelier one.
  const otherUse =
    stay.earlierDiagnoses.some(({ code }) => DIAGNOSES.heartFailure(code)) || (lastHba1c?.value ?? Infinity) < 5.7;
  const treats = (code: string): boolean =>
    DRUGS.onlyForDiabetes(code) || DRUGS.basalInsulin(code) || (!otherUse && DRUGS.oftenForDiabetes(code));
  const repeated = (results: Result[]): boolean => results[0]?.time !== results.at(-1)?.time;

  const signs = [
    ...criterion(
      'HbA1c of 6.5% or more (ADA; a diagnosis takes two abnormal results)',
      highHba1c,
      atLeast(highHba1c, 7).length > 0,
    ),
    ...(repeated(highFasting) ? criterion(FASTING, highFasting, true) : support(FASTING, highFasting)),
    ...support(
      'Repeated glucose of 200 mg/dL or more (ADA, with symptoms; illness and steroids raise it too)',
      repeated(highRandom) ? highRandom : [],
    ),
    ...support('Glucose-lowering drugs (some have other uses)', lastOfEach(treats, stay.drugs.during)),
    ...earlierDiagnosis(DIAGNOSES.diabetes, stay),
  ];
  // A query gives what points the other way too.
  const against = [
    ...support('The last HbA1c', lastHba1c && highHba1c.length === 0 ? [lastHba1c] : []),
    ...support('Glucocorticoids', highRandom.length > 0 ? lastOfEach(DRUGS.steroids, stay.drugs.during) : []),
  ];
  return signs.length > 0 ? [...signs, ...against] : [];
}
