import { DIAGNOSES, DRUGS } from '../../features/stay/concepts.js';
import { highest, lowest, type Result, type Stay } from '../../features/stay/stay.js';
import { utcDay } from '../../platform/time.js';
import { readValueSets } from '../../terminology/value-sets.js';
import { isAtLeast } from '../../timeline/timeline.js';
import { criterion, earlierDiagnosis, type Indicator, lastOfEach, support } from './indicator.js';
import { THRESHOLDS } from './thresholds.js';

const [SYSTOLIC, DIASTOLIC] = ['LOINC/8480-6', 'LOINC/8462-4'];
const [BNP, NT_PRO_BNP, EJECTION_FRACTION] = ['LOINC/30934-4', 'LOINC/33762-6', 'LOINC/10230-1'];
export const PRESSURES = [SYSTOLIC, DIASTOLIC];
export const HEART_TESTS = [BNP, NT_PRO_BNP, EJECTION_FRACTION];

const isFirstLine = readValueSets('onset')('first-line-antihypertensives');

const one = (result: Result | undefined, holds: (result: Result) => boolean): Result[] =>
  result && holds(result) ? [result] : [];

/** Pain and illness raise pressures in hospital, so there only a drug is an indicator, and the rest goes with it. */
export function hypertensionIndicators(stay: Stay): Indicator[] {
  const drugs = support('Blood-pressure drugs (they have other uses)', lastOfEach(isFirstLine, stay.drugs.during));
  const raised = (code: string, limit: number): Result[] => {
    const { before, during } = stay.results(code);
    return [...(stay.inpatient ? [] : before), ...during].filter((result) => isAtLeast(result, limit));
  };
  const high = [...raised(SYSTOLIC, THRESHOLDS.systolic.value), ...raised(DIASTOLIC, THRESHOLDS.diastolic.value)].sort(
    (a, b) => a.time - b.time,
  );
  const isRepeated = high.length > 0 && utcDay(high[0]!.time) < utcDay(high.at(-1)!.time);
  const pressures = support(
    'Blood pressure of 140 systolic or 90 diastolic or more, on two days',
    isRepeated ? high : [],
  );
  if (drugs.length === 0 && (stay.inpatient || !isRepeated)) return [];
  return [...pressures, ...drugs, ...earlierDiagnosis(DIAGNOSES.hypertension, stay)];
}

/** A loop diuretic alone is no indicator: wards give it for any excess of fluid. */
export function heartFailureIndicators(stay: Stay): Indicator[] {
  const peak = (code: string, limit: number): Result[] =>
    one(highest(stay.results(code).during), (result) => isAtLeast(result, limit));
  const { before, during } = stay.results(EJECTION_FRACTION);
  const weak = one(
    lowest(during) ?? before.at(-1),
    ({ value, comparator }) => value <= THRESHOLDS.ejectionFraction.value && !comparator?.startsWith('>'),
  );
  const signs = [
    ...support('BNP of 400 pg/mL or more (kidney disease raises it too)', peak(BNP, THRESHOLDS.bnp.value)),
    ...support(
      'NT-proBNP of 1,800 pg/mL or more (kidney disease raises it too)',
      peak(NT_PRO_BNP, THRESHOLDS.ntProBnp.value),
    ),
    ...criterion('Ejection fraction of 40% or less', weak),
    ...earlierDiagnosis(DIAGNOSES.heartFailure, stay),
  ];
  return signs.length > 0
    ? [...signs, ...support('Loop diuretics', lastOfEach(DRUGS.loopDiuretics, stay.drugs.during))]
    : [];
}
