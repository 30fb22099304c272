import { memoize } from '../../platform/memo.js';
import { readValueSets, type ValueSet } from '../../terminology/value-sets.js';

const valueSet = readValueSets('audit');
/** Every order of a stay is tested against every class, and there are few distinct drugs. */
const drugClass = (name: string): ValueSet => memoize(valueSet(name));

export const DIAGNOSES = {
  diabetes: valueSet('diabetes'),
  diabetesOfPregnancy: valueSet('diabetes-of-pregnancy'),
  chronicKidneyDisease: valueSet('chronic-kidney-disease'),
  acuteKidneyInjury: valueSet('acute-kidney-injury'),
  endStageRenalDisease: valueSet('end-stage-renal-disease'),
  kidneyTransplant: valueSet('kidney-transplant'),
  hypertension: valueSet('hypertension'),
  heartFailure: valueSet('heart-failure'),
} as const;

export const DRUGS = {
  onlyForDiabetes: drugClass('drugs-only-for-diabetes'),
  oftenForDiabetes: drugClass('drugs-often-for-diabetes'),
  basalInsulin: drugClass('basal-insulin'),
  shortActingInsulin: drugClass('short-acting-insulin'),
  forKidneyDisease: drugClass('drugs-for-kidney-disease'),
  loopDiuretics: drugClass('loop-diuretics'),
  reninAngiotensinBlockers: drugClass('renin-angiotensin-blockers'),
  dihydropyridines: drugClass('dihydropyridines'),
  rateLimitingCalciumBlockers: drugClass('rate-limiting-calcium-blockers'),
  betaBlockers: drugClass('beta-blockers'),
  betaBlockersForHeartFailure: drugClass('beta-blockers-for-heart-failure'),
  thiazides: drugClass('thiazides'),
  otherAntihypertensives: drugClass('other-antihypertensives'),
  aldosteroneBlockers: drugClass('aldosterone-blockers'),
  forHeartFailure: drugClass('drugs-for-heart-failure'),
  nitrates: drugClass('long-acting-nitrates'),
  statins: drugClass('statins'),
  p2y12Inhibitors: drugClass('p2y12-inhibitors'),
  forAtrialFibrillation: drugClass('drugs-for-atrial-fibrillation'),
  urateLowering: drugClass('urate-lowering-drugs'),
  forCriticalCare: drugClass('critical-care-drugs'),
  steroids: drugClass('systemic-steroids'),
  forLiverFailure: drugClass('drugs-for-liver-failure'),
} as const;

export const isDialysis = valueSet('dialysis');

/** Canonical tokens: the terminology folds equivalent LOINC codes and units into these. */
export const LABS = {
  creatinine: 'LOINC/2160-0',
  egfr: 'LOINC/98979-8',
  albuminCreatinineRatio: 'LOINC/9318-7',
  ureaNitrogen: 'LOINC/3094-0',
  potassium: 'LOINC/2823-3',
  bicarbonate: 'LOINC/1963-8',
  hemoglobin: 'LOINC/718-7',
  glucose: 'LOINC/2345-7',
  fastingGlucose: 'LOINC/1558-6',
  hba1c: 'LOINC/4548-4',
  bodyMassIndex: 'LOINC/39156-5',
  phosphate: 'LOINC/2777-1',
  oxygenPressure: 'LOINC/11556-8',
  uricAcid: 'LOINC/3084-1',
  parathyroidHormone: 'LOINC/2731-8',
  urineSodium: 'LOINC/2955-3',
  urineUreaNitrogen: 'LOINC/3095-7',
  urineCreatinine: 'LOINC/2161-8',
  urineGlucose: 'LOINC/5792-7',
  bnp: 'LOINC/30934-4',
  ntProBnp: 'LOINC/33762-6',
  ejectionFraction: 'LOINC/10230-1',
  redCellWidth: 'LOINC/788-0',
  systolicPressure: 'LOINC/8480-6',
  diastolicPressure: 'LOINC/8462-4',
} as const;
