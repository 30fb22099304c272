// What the audit knows of the conditions that the starter models: what settles each, and what a query may cite and offer.

import { DIAGNOSES, LABS } from '../../features/stay/concepts.js';
import type { Stay } from '../../features/stay/stay.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import type { Omission, TimelineEvent } from '../../timeline/timeline.js';
import { diabetesIndicators } from './diabetes.js';
import { HEART_TESTS, heartFailureIndicators, hypertensionIndicators, PRESSURES } from './heart.js';
import type { Indicator } from './indicator.js';
import {
  acuteChangeIndicators,
  acuteKidneyInjuryIndicators,
  chronicKidneyDiseaseIndicators,
  lacksGfr,
} from './kidney.js';

export interface Condition {
  readonly code: string;
  readonly name: string;
  readonly rule: string;
  /** A visit with any of these codes has the condition, or one that explains its signs. */
  readonly settledBy: readonly ValueSet[];
  readonly indicators: (stay: Stay) => Indicator[];
  /** What a query must also say, given the visit's diagnoses. It has no part in raising one. */
  readonly caveats?: (stay: Stay, diagnoses: readonly TimelineEvent[]) => Indicator[];
  readonly choices: readonly string[];
  /** The tests that show it, and words by which to know them when they are not mapped. */
  readonly tests: readonly string[];
  readonly testNames?: RegExp;
  /** Words by which to know the diagnosis itself when it is not mapped. */
  readonly names?: RegExp;
  /** A finding may rest on drugs alone. */
  readonly readsDrugs?: true;
  /** Diagnoses that account for those drugs. */
  readonly drugsExplainedBy?: ValueSet;
  readonly cannotTell?: (stay: Stay) => boolean;
  /** Too little for a query, and too much to call a code unsupported. */
  readonly hasHint?: (stay: Stay) => boolean;
}

const CREATININE_NAMES = /\b(?:creat(?!ine\b)|s?cr\b)/i;

export const MODELLED: readonly Condition[] = [
  {
    code: 'N17',
    name: 'acute kidney injury',
    rule: 'kdigo-aki',
    settledBy: [DIAGNOSES.acuteKidneyInjury, DIAGNOSES.endStageRenalDisease],
    indicators: acuteKidneyInjuryIndicators,
    choices: ['Acute kidney injury (please give its cause, if known)', "Variation within this patient's baseline"],
    tests: [LABS.creatinine],
    testNames: CREATININE_NAMES,
    names: /\b(?:aki|arf|atn)\b|acute (?:kidney|renal|tubular)/i,
  },
  {
    code: 'N18',
    name: 'chronic kidney disease',
    rule: 'kdigo-ckd',
    settledBy: [DIAGNOSES.chronicKidneyDisease],
    indicators: chronicKidneyDiseaseIndicators,
    caveats: acuteChangeIndicators,
    choices: ['Chronic kidney disease (please give its stage)', 'An acute change in kidney function only'],
    tests: [LABS.creatinine, LABS.egfr, LABS.albuminCreatinineRatio],
    testNames: new RegExp(`${CREATININE_NAMES.source}|gfr`, 'i'),
    names: /\b(?:ckd|esrd)|(?:chronic|end.stage) (?:kidney|renal)/i,
    cannotTell: lacksGfr,
  },
  {
    code: 'E11',
    name: 'diabetes mellitus',
    rule: 'ada-diabetes',
    settledBy: [DIAGNOSES.diabetes, DIAGNOSES.diabetesOfPregnancy],
    indicators: diabetesIndicators,
    readsDrugs: true,
    choices: ['Diabetes mellitus (please give its type)', 'Prediabetes', 'Hyperglycemia due to illness or a drug'],
    tests: [LABS.glucose, LABS.fastingGlucose, LABS.hba1c],
    testNames: /\bglu|a1c/i,
    hasHint: (stay) => stay.results(LABS.glucose).during.some(({ value }) => value >= 180),
    names: /\bdiabet|\b(?:t[12]|n?id)?dm\b/i,
  },
  {
    code: 'I10',
    name: 'hypertension',
    rule: 'hypertension',
    settledBy: [DIAGNOSES.hypertension, (code) => /^ICD10CM\/(?:I1[56A]|O1[0-6])/.test(code)],
    indicators: hypertensionIndicators,
    readsDrugs: true,
    drugsExplainedBy: (code) => DIAGNOSES.heartFailure(code) || /^ICD10CM\/(?:I21|I25\.5|I42)/.test(code),
    choices: ['Hypertension', 'Raised blood pressure, without hypertension', 'The drugs are for another condition'],
    tests: PRESSURES,
    names: /hypertens|\bhtn\b/i,
  },
  {
    code: 'I50',
    name: 'heart failure',
    rule: 'heart-failure',
    settledBy: [DIAGNOSES.heartFailure, (code) => /^ICD10CM\/(?:I09\.81|I11\.0|I13\.[02]|I97\.13)/.test(code)],
    indicators: heartFailureIndicators,
    choices: ['Heart failure (please give its type and acuity)', 'Fluid overload of another cause'],
    tests: HEART_TESTS,
    names: /heart failure|\b(?:chf|hf[rp]ef)\b/i,
  },
];

export function isSettled(
  { settledBy }: Pick<Condition, 'settledBy'>,
  diagnoses: readonly { code: string }[],
): boolean {
  return diagnoses.some(({ code }) => settledBy.some((has) => has(code)));
}

const NOT_BLOOD = /urine|fluid|csf|ascites|pleural|ratio|clearance|estimated average/i;

/** Whether a result that could have shown the condition was lost in mapping. */
export function lostResult({ tests, testNames }: Condition, stay: Stay, unmapped: readonly Omission[]): boolean {
  const measured = tests.some((code) => stay.results(code).during.length > 0);
  return unmapped.some(({ kind, reason, code, label, coding }) => {
    if (kind !== 'measurement') return false;
    if (reason !== 'code') return code !== undefined && tests.includes(code);
    // A LOINC code that we lack is another test. A local one may be any, if ours is missing.
    if (!testNames || coding?.includes('loinc.org')) return false;
    return !measured || (testNames.test(label) && !NOT_BLOOD.test(label));
  });
}

/** Whether the visit has an unmapped diagnosis that goes by the condition's name. */
export function mayBeStated({ names }: Pick<Condition, 'names'>, unmapped: readonly Omission[]): boolean {
  return unmapped.some(({ kind, label }) => kind === 'diagnosis' && names?.test(label));
}
