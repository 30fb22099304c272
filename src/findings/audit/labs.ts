// Results that documentation teams ask about. The limits lie well past the reference ranges, where a result is likely
// to have been watched or treated, which is what makes a condition reportable (Official Guidelines III).

import { DIAGNOSES, LABS } from '../../features/stay/concepts.js';
import { highest, lowest, type Result, type Stay } from '../../features/stay/stay.js';
import { HOUR_MS } from '../../platform/time.js';
import { readValueSets } from '../../terminology/value-sets.js';
import { type Condition, isSettled, lostResult, mayBeStated } from './conditions.js';
import { type AuditedVisit, missingKey, PRIORITIES, type Undocumented, type Verdicts } from './finding.js';
import { criterion, type Indicator, isAbove, isBelow, lastOfEach, support } from './indicator.js';
import { acuteChangeIndicators, stagingIndicators } from './kidney.js';
import { THRESHOLDS } from './thresholds.js';

const valueSet = readValueSets('audit-criteria');
const isPregnancy = valueSet('pregnancy');

const [SODIUM, PLATELETS, PH, LACTATE] = ['LOINC/2951-2', 'LOINC/777-3', 'LOINC/11558-4', 'LOINC/32693-4'];
const [WEIGHT, HEIGHT] = ['LOINC/29463-7', 'LOINC/8302-2'];

/** Two results this close are one sample, or the check of a doubtful one. */
const APART_MS = 2 * HOUR_MS;

interface Limit {
  /** Such as `Sodium`. */
  readonly test: string;
  readonly side: 'under' | 'over';
  /** Twice past this, or once past `once`. Without `once`, one result is never enough. */
  readonly twice: number;
  readonly once?: number;
  readonly unit: string;
}

function past(results: readonly Result[], { test, side, twice, once, unit }: Limit): Indicator[] {
  const isPast = side === 'under' ? isBelow : isAbove;
  const abnormal = results.filter((result) => isPast(result, twice));
  if (abnormal.length === 0) return [];
  const [first, last, worst] = [abnormal[0]!, abnormal.at(-1)!, (side === 'under' ? lowest : highest)(abnormal)!];
  const cited = abnormal.filter((result) => result === first || result === worst || result === last);
  const say = (limit: number): string => `${test} ${side} ${limit} ${unit}`.trimEnd();
  if (last.time - first.time >= APART_MS) return criterion(`${say(twice)}, more than once`, cited);
  return once !== undefined && isPast(worst, once) ? criterion(say(once), cited) : [];
}

const during = (stay: Stay, code: string): readonly Result[] => stay.results(code).during;

/** Glucose draws water into the blood: 1.6 mmol/L of sodium for each 100 mg/dL (Katz 1973). */
function trulyLowSodium(stay: Stay, limit: number): Result[] {
  const glucose = new Map(during(stay, LABS.glucose).map(({ time, value }) => [time, value]));
  return during(stay, SODIUM).filter(
    ({ time, value }) => value + 0.016 * Math.max(0, (glucose.get(time) ?? 0) - 100) < limit,
  );
}

function withDrugs(indicators: Indicator[], statement: string, set: string, stay: Stay): Indicator[] {
  return indicators.length > 0
    ? [...indicators, ...support(statement, lastOfEach(valueSet(set), stay.drugs.during))]
    : [];
}

/** An adult's, as recorded or from the visit's weight and the last height. */
function bodyMassIndex(stay: Stay): Result | undefined {
  if (!(stay.age! >= 20)) return undefined;
  const recorded = during(stay, LABS.bodyMassIndex)[0];
  const [weight, heights] = [during(stay, WEIGHT)[0], stay.results(HEIGHT)];
  const height = heights.during[0] ?? heights.before.at(-1);
  const computed = weight &&
    height && { ...weight, code: LABS.bodyMassIndex, value: weight.value / (height.value / 100) ** 2 };
  const index = recorded ?? computed;
  // Beyond these, a pound or an inch has been taken for another unit.
  return index && index.value >= 10 && index.value <= 100 ? index : undefined;
}

function bodyMass(statement: string, holds: (value: number) => boolean): Condition['indicators'] {
  return (stay) => {
    const index = bodyMassIndex(stay);
    return criterion(statement, index && holds(index.value) ? [index] : []);
  };
}

function lab(
  code: string,
  name: string,
  set: string,
  more: Pick<Condition, 'tests' | 'names' | 'indicators' | 'choices'>,
): Condition {
  return { code, name, rule: set, settledBy: [valueSet(set)], ...more };
}

const MMOL = 'mmol/L';
const SPURIOUS = 'A spurious result';

export const LAB_CONDITIONS: readonly Condition[] = [
  lab('E87.1', 'hyponatremia', 'hyponatraemia', {
    tests: [SODIUM],
    names: /hyponat|siadh/i,
    choices: ['Hyponatremia (please give its cause, if known)', 'Pseudohyponatremia'],
    indicators: (stay) =>
      past(trulyLowSodium(stay, THRESHOLDS.lowSodium.value), {
        test: 'Sodium',
        side: 'under',
        twice: THRESHOLDS.lowSodium.value,
        once: 126,
        unit: MMOL,
      }),
  }),
  lab('E87.0', 'hypernatremia', 'hypernatraemia', {
    tests: [SODIUM],
    names: /hypernat/i,
    choices: ['Hypernatremia', 'An intended effect of treatment'],
    indicators: (stay) =>
      past(during(stay, SODIUM), {
        test: 'Sodium',
        side: 'over',
        twice: THRESHOLDS.highSodium.value,
        once: 154,
        unit: MMOL,
      }),
  }),
  lab('E87.6', 'hypokalemia', 'hypokalaemia', {
    tests: [LABS.potassium],
    names: /hypokal/i,
    choices: ['Hypokalemia', SPURIOUS],
    indicators(stay) {
      const low = past(during(stay, LABS.potassium), {
        test: 'Potassium',
        side: 'under',
        twice: THRESHOLDS.lowPotassium.value,
        once: 2.8,
        unit: MMOL,
      });
      return withDrugs(low, 'Potassium was given', 'potassium-supplements', stay);
    },
  }),
  lab('E87.5', 'hyperkalemia', 'hyperkalaemia', {
    tests: [LABS.potassium],
    names: /hyperkal/i,
    choices: ['Hyperkalemia', 'A hemolyzed or otherwise spurious result'],
    indicators(stay) {
      const results = during(stay, LABS.potassium);
      // A high result that a normal one follows within hours was most likely hemolyzed.
      const upheld = results.filter(({ time }, i) => {
        const next = results[i + 1];
        return !next || next.time - time > 3 * APART_MS || next.value > 5;
      });
      const high = past(upheld, {
        test: 'Potassium',
        side: 'over',
        twice: THRESHOLDS.highPotassium.value,
        once: 6.2,
        unit: MMOL,
      });
      return withDrugs(high, 'A potassium binder was given', 'potassium-binders', stay);
    },
  }),
  lab('E87.2', 'acidosis', 'acidosis', {
    tests: [LABS.bicarbonate, PH, LACTATE],
    names: /acidosis|acidemia|\bdka\b/i,
    choices: ['Acidosis (please give its type and acuity)', 'Compensation for a respiratory alkalosis'],
    indicators(stay) {
      const signs = [
        ...past(during(stay, LABS.bicarbonate), {
          test: 'Bicarbonate',
          side: 'under',
          twice: THRESHOLDS.bicarbonate.value,
          once: 15,
          unit: MMOL,
        }),
        ...past(during(stay, PH), { test: 'Blood pH', side: 'under', twice: THRESHOLDS.ph.value, once: 7.2, unit: '' }),
      ];
      const lactate = during(stay, LACTATE).filter((result) => isAbove(result, THRESHOLDS.lactate.value));
      return signs.length > 0 ? [...signs, ...support('Lactate over 4 mmol/L', lactate)] : [];
    },
  }),
  lab('D64', 'anemia', 'anaemia', {
    tests: [LABS.hemoglobin],
    names: /an(?:a)?emi|pancytop/i,
    choices: ['Anemia (please give its type and acuity)', 'Hemodilution'],
    indicators: (stay) =>
      past(during(stay, LABS.hemoglobin), {
        test: 'Hemoglobin',
        side: 'under',
        twice: THRESHOLDS.hemoglobin.value,
        once: 7,
        unit: 'g/dL',
      }),
  }),
  lab('D69.6', 'thrombocytopenia', 'thrombocytopenia', {
    tests: [PLATELETS],
    names: /thrombocytop|pancytop|\bitp\b/i,
    choices: ['Thrombocytopenia (please give its cause, if known)', 'Platelet clumping or hemodilution'],
    indicators: (stay) =>
      past(during(stay, PLATELETS), {
        test: 'Platelets',
        side: 'under',
        twice: THRESHOLDS.platelets.value,
        once: 50,
        unit: '× 10³/µL',
      }),
  }),
  {
    ...lab('E66', 'obesity', 'obesity', {
      tests: [LABS.bodyMassIndex],
      names: /obes|overweight/i,
      choices: ['Obesity (please give its class)', 'Weight from fluid or muscle'],
      indicators: bodyMass('Body mass index of 40 or more', (value) => value >= THRESHOLDS.obesity.value),
    }),
    settledBy: [valueSet('obesity'), isPregnancy],
  },
  lab('R63.6', 'underweight', 'underweight', {
    tests: [LABS.bodyMassIndex],
    names: /underweight|malnutri|cachex/i,
    choices: ['Underweight', 'Malnutrition (please give its severity)', 'Cachexia'],
    indicators: bodyMass('Body mass index under 18.5', (value) => value < THRESHOLDS.underweight.value),
  }),
];

export function labVerdicts(audited: AuditedVisit): Verdicts {
  const { stay, coding, limits } = audited;
  const verdicts: Verdicts = { findings: stageFindings(audited), notAssessed: [] };
  // A child's limits depend on its age.
  if (stay.age !== undefined && stay.age < 18) return verdicts;
  for (const condition of LAB_CONDITIONS) {
    if (isSettled(condition, coding.all)) continue;
    const { code, name, rule, choices } = condition;
    const key = missingKey(code);
    const indicators = condition.indicators(stay);
    if (indicators.length > 0 && !mayBeStated(condition, limits.unmapped)) {
      verdicts.findings.push({
        kind: 'undocumented',
        key,
        rule,
        code,
        name,
        choices,
        indicators,
        priority: PRIORITIES.labCriterion,
      });
    } else if (indicators.length > 0 || lostResult(condition, stay, limits.unmapped)) {
      verdicts.notAssessed.push({ key, name, isLost: indicators.length > 0 });
    }
  }
  return verdicts;
}

const STAGES = ['Stage 1', 'Stage 2', 'Stage 3a', 'Stage 3b', 'Stage 4', 'Stage 5', 'End-stage renal disease'];

/** A stated chronic kidney disease with no stage. A code that came through a map may have lost one. */
function stageFindings({ stay, coding }: AuditedVisit): Undocumented[] {
  const stated = coding.all.filter(({ code, provisional }) => code.startsWith('ICD10CM/N18') && !provisional);
  const isStaged = coding.all.some(
    ({ code }) => /^ICD10CM\/N18\.[1-6]/.test(code) || DIAGNOSES.endStageRenalDisease(code),
  );
  const isUnstaged = !isStaged && stated.some(({ code, translated }) => code === 'ICD10CM/N18.9' || !translated);
  if (!isUnstaged) return [];
  const acute = acuteChangeIndicators(stay, coding.all);
  const results = stagingIndicators(stay, acute.length > 0);
  if (results.length === 0) return [];
  const indicators = [...results, ...acute];
  const choices = acute.length > 0 ? [...STAGES, 'Cannot be staged until kidney function is stable'] : STAGES;
  const about = { key: 'stage:N18', rule: 'ckd-stage', code: 'N18', name: 'chronic kidney disease', choices };
  return [{ kind: 'undocumented', isUnstaged: true, ...about, indicators, priority: PRIORITIES.unstaged }];
}
