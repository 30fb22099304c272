import { readValueSets } from '../../terminology/value-sets.js';

const valueSet = readValueSets('audit');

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
  onlyForDiabetes: valueSet('drugs-only-for-diabetes'),
  oftenForDiabetes: valueSet('drugs-often-for-diabetes'),
  basalInsulin: valueSet('basal-insulin'),
  shortActingInsulin: valueSet('short-acting-insulin'),
  forKidneyDisease: valueSet('drugs-for-kidney-disease'),
  loopDiuretics: valueSet('loop-diuretics'),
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
} as const;
