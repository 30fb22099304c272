// The results at which the audit's criteria begin, in each test's canonical unit.

import { LABS } from '../../features/stay/concepts.js';

export interface Threshold {
  readonly test: string;
  readonly side: 'under' | 'atMost' | 'atLeast' | 'over';
  readonly value: number;
  /** What a result beyond it points to. */
  readonly label: string;
}

const at = (test: string, side: Threshold['side'], value: number, label: string): Threshold => ({
  test,
  side,
  value,
  label,
});

export const THRESHOLDS = {
  hba1c: at(LABS.hba1c, 'atLeast', 6.5, 'Diabetes (ADA)'),
  fastingGlucose: at(LABS.fastingGlucose, 'atLeast', 126, 'Diabetes (ADA)'),
  randomGlucose: at(LABS.glucose, 'atLeast', 200, 'Diabetes, with symptoms (ADA)'),
  gfr: at(LABS.egfr, 'under', 60, 'Chronic kidney disease, after three months (KDIGO)'),
  albuminuria: at(LABS.albuminCreatinineRatio, 'atLeast', 30, 'Chronic kidney disease, after three months (KDIGO)'),
  systolic: at(LABS.systolicPressure, 'atLeast', 140, 'Hypertension, on two days'),
  diastolic: at(LABS.diastolicPressure, 'atLeast', 90, 'Hypertension, on two days'),
  bnp: at(LABS.bnp, 'atLeast', 400, 'Heart failure'),
  ntProBnp: at(LABS.ntProBnp, 'atLeast', 1800, 'Heart failure'),
  ejectionFraction: at(LABS.ejectionFraction, 'atMost', 40, 'Heart failure'),
  lowSodium: at('LOINC/2951-2', 'under', 130, 'Hyponatremia'),
  highSodium: at('LOINC/2951-2', 'over', 149, 'Hypernatremia'),
  lowPotassium: at(LABS.potassium, 'under', 3.1, 'Hypokalemia'),
  highPotassium: at(LABS.potassium, 'over', 5.5, 'Hyperkalemia'),
  bicarbonate: at(LABS.bicarbonate, 'under', 18, 'Acidosis'),
  ph: at('LOINC/11558-4', 'under', 7.28, 'Acidosis'),
  lactate: at('LOINC/32693-4', 'over', 4, 'Acidosis'),
  hemoglobin: at(LABS.hemoglobin, 'under', 8, 'Anemia'),
  platelets: at('LOINC/777-3', 'under', 100, 'Thrombocytopenia'),
  obesity: at(LABS.bodyMassIndex, 'atLeast', 40, 'Obesity'),
  underweight: at(LABS.bodyMassIndex, 'under', 18.5, 'Underweight'),
} as const;
