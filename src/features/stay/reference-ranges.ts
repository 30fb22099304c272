import type { Result } from './stay.js';

/**
 * Usual adult ranges in each test's canonical unit, for both sexes together. They are model-labelled, and stand in for
 * the laboratory's own, which a Timeline does not carry.
 */
const RANGES: Partial<Record<string, readonly [low: number, high: number]>> = {
  'LOINC/2160-0': [0.5, 1.2], // creatinine
  'LOINC/98979-8': [60, Infinity], // eGFR
  'LOINC/3094-0': [6, 20], // urea nitrogen
  'LOINC/9318-7': [0, 30], // urine albumin/creatinine
  'LOINC/3084-1': [2.4, 7], // uric acid
  'LOINC/2345-7': [70, 140], // glucose, at any time of day
  'LOINC/1558-6': [70, 99], // fasting glucose
  'LOINC/4548-4': [4, 5.6], // HbA1c
  'LOINC/2951-2': [135, 145], // sodium
  'LOINC/2823-3': [3.5, 5.1], // potassium
  'LOINC/2075-0': [96, 108], // chloride
  'LOINC/1963-8': [22, 30], // bicarbonate
  'LOINC/1863-0': [8, 20], // anion gap with potassium
  'LOINC/17861-6': [8.4, 10.3], // calcium
  'LOINC/19123-9': [1.6, 2.6], // magnesium
  'LOINC/2777-1': [2.5, 4.5], // phosphate
  'LOINC/32693-4': [0.5, 2], // lactate
  'LOINC/11558-4': [7.35, 7.45], // blood pH
  'LOINC/11557-6': [35, 45], // pCO2
  'LOINC/1742-6': [0, 40], // ALT
  'LOINC/1920-8': [0, 40], // AST
  'LOINC/6768-6': [35, 130], // alkaline phosphatase
  'LOINC/1975-2': [0, 1.2], // total bilirubin
  'LOINC/1751-7': [3.5, 5.2], // albumin
  'LOINC/3040-3': [0, 60], // lipase
  'LOINC/2093-3': [0, 199], // total cholesterol
  'LOINC/2571-8': [0, 149], // triglycerides
  'LOINC/30934-4': [0, 100], // BNP
  'LOINC/33762-6': [0, 300], // NT-proBNP
  'LOINC/718-7': [12, 17.5], // haemoglobin
  'LOINC/4544-3': [36, 52], // haematocrit
  'LOINC/6690-2': [4, 11], // white cells
  'LOINC/777-3': [150, 440], // platelets
  'LOINC/787-2': [80, 100], // MCV
  'LOINC/788-0': [10.5, 15.5], // RDW
  'LOINC/6301-6': [0.8, 1.2], // INR
  'LOINC/3016-3': [0.3, 4.5], // TSH
  'LOINC/8480-6': [90, 139], // systolic pressure
  'LOINC/8462-4': [60, 89], // diastolic pressure
  'LOINC/39156-5': [18.5, 29.9], // BMI
};

export function referenceRange(code: string): readonly [low: number, high: number] | undefined {
  return RANGES[code];
}

export type Level = 'low' | 'normal' | 'high';

/** Undefined for a test with no range, and for a bound that leaves the level open, such as an eGFR of `>30`. */
export function levelOf({ code, value, comparator }: Result): Level | undefined {
  const range = RANGES[code];
  if (!range) return undefined;
  const [low, high] = range;
  if (comparator?.startsWith('>')) {
    if (comparator === '>' ? value >= high : value > high) return 'high';
    return value >= low && high === Infinity ? 'normal' : undefined;
  }
  if (comparator?.startsWith('<')) {
    if (comparator === '<' ? value <= low : value < low) return 'low';
    return value <= high && low === 0 ? 'normal' : undefined;
  }
  return value < low ? 'low' : value > high ? 'high' : 'normal';
}
