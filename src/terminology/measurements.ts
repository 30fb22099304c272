import { once } from '../platform/memo.js';
import type { StandardCode } from './code-systems.js';
import { readRows, splitList } from './tables.js';
import { type Conversion, findConversion, type Substance, unitKey } from './units.js';

export interface Quantity {
  readonly value: number;
  readonly unit?: string;
}

export type Measurement = { code: string; value?: number } | { unmapped: 'code' | 'unit' };

export interface LabTest extends Substance {
  readonly token: string;
  readonly name: string;
  /** In UCUM; empty for a test with no unit. */
  readonly unit: string;
  /** By unit key: the conversions that do not follow from the units alone. */
  readonly conversions: ReadonlyMap<string, Conversion>;
}

/** The most decimal digits that always survive a float32, which is how MEDS stores a result. */
const SIGNIFICANT_DIGITS = 6;

const DISPLAY_UNITS = new Map([
  ['mm[Hg]', 'mmHg'],
  ['Cel', '°C'],
  ['kg/m2', 'kg/m²'],
  ['10*3/uL', '10³/uL'],
  ['10*6/uL', '10⁶/uL'],
  ['mL/min/{1.73_m2}', 'mL/min/1.73 m²'],
  ['m[IU]/L', 'mIU/L'],
  ['mosm/kg', 'mOsm/kg'],
  ['/[HPF]', '/HPF'],
  ['/[LPF]', '/LPF'],
]);

/** The tests by LOINC code. Equivalent codes share one test. */
export const loadLabTests = once(() => {
  const tests = new Map<string, LabTest>();
  for (const [code = '', , sameAs, name = '', unit = '', gramsPerMole, valence, special] of readRows('loinc.tsv')) {
    const test = tests.get(sameAs ?? '') ?? {
      token: `LOINC/${code}`,
      name,
      unit,
      gramsPerMole: Number(gramsPerMole) || undefined,
      valence: Number(valence) || undefined,
      conversions: new Map(splitList(special).map(readConversion)),
    };
    tests.set(code, test);
  }
  return tests;
});

function readConversion(cell: string): [string, Conversion] {
  const [unit = '', factor, offset = 0] = cell.split(' ');
  return [unitKey(unit), { factor: Number(factor), offset: Number(offset) }];
}

export function displayUnit({ unit }: LabTest): string | undefined {
  return unit === '' ? undefined : (DISPLAY_UNITS.get(unit) ?? unit);
}

/** Reads the first LOINC code whose test is known and takes the quantity's unit. */
export function resolveMeasurement(codings: readonly StandardCode[], quantity?: Quantity): Measurement {
  let unmapped: 'code' | 'unit' = 'code';
  for (const { vocabulary, code } of codings) {
    const test = vocabulary === 'LOINC' ? loadLabTests().get(code.trim()) : undefined;
    if (!test) continue;
    if (!quantity) return { code: test.token };
    const value = canonicalValue(test, quantity);
    if (Number.isFinite(value)) return { code: test.token, value };
    unmapped = 'unit';
  }
  return { unmapped };
}

function canonicalValue(test: LabTest, { value, unit = '' }: Quantity): number {
  const [from, to] = [unitKey(unit), unitKey(test.unit)];
  if (from === to) return round(value);
  const conversion = test.conversions.get(from) ?? findConversion(from, to, test);
  return conversion ? round(round(value) * conversion.factor + conversion.offset) : NaN;
}

function round(value: number): number {
  return Number(Math.fround(value).toPrecision(SIGNIFICANT_DIGITS));
}
