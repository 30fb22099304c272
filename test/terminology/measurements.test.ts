import ucum from '@lhncbc/ucum-lhc';
import fc from 'fast-check';
import { loadLabTests } from '../../src/terminology/measurements.js';
import { loadTerminology } from '../../src/terminology/terminology.js';

const terminology = loadTerminology();
const tests = [...new Set(loadLabTests().values())];

function measure(code: string, value: number, unit?: string): { code?: string; value?: number; unmapped?: string } {
  return terminology.measurement([{ system: 'http://loinc.org', code }], { value, unit });
}

// Expected values use the factors printed in SI conversion tables, not molar masses.
test.each([
  ['14682-9', 106, 'µmol/L', '2160-0', 106 / 88.4],
  ['15074-8', 7, 'mmol/l', '2345-7', 7 / 0.0555],
  ['14771-0', 7, 'mmol/L', '1558-6', 7 / 0.0555],
  ['59261-8', 48, 'mmol/mol', '4548-4', 6.54],
  ['4548-4', 7, '% of total Hgb', '4548-4', 7],
  ['14937-7', 5, 'mmol/L', '3094-0', 5 / 0.357],
  ['14647-2', 5, 'mmol/L', '2093-3', 5 / 0.02586],
  ['14927-8', 2, 'mmol/L', '2571-8', 2 / 0.01129],
  ['14879-1', 1, 'mmol/L', '2777-1', 1 / 0.323],
  ['14631-6', 17.1, 'umol/L', '1975-2', 1],
  ['14933-6', 357, 'umol/L', '3084-1', 357 / 59.48],
  ['59260-0', 8, 'mmol/L', '718-7', 8 / 0.6206],
  ['19123-9', 2, 'mEq/L', '19123-9', 2.43],
  ['14959-1', 3.4, 'mg/mmol{creat}', '9318-7', 3.4 / 0.1131],
  ['14959-1', 30, 'mcg/mg creat', '9318-7', 30],
  ['33914-3', 55, 'mL/min/1.73m2', '98979-8', 55],
  ['62238-1', 1, 'mL/s/{1.73_m2}', '98979-8', 60],
  ['6298-4', 4.1, 'mEq/L', '2823-3', 4.1],
  ['777-3', 250, 'K/uL', '777-3', 250],
  ['6690-2', 7.5, 'x10E9/L', '6690-2', 7.5],
  ['751-8', 4200, 'cells/mcL', '751-8', 4.2],
  ['789-8', 4.5, 'm/uL', '789-8', 4.5],
  ['786-4', 33, '%', '786-4', 33],
  ['4544-3', 0.41, 'L/L', '4544-3', 41],
  ['1742-6', 30, 'IU/L', '1742-6', 30],
  ['1742-6', 0.5, 'ukat/L', '1742-6', 30],
  ['3016-3', 2, 'uIU/mL', '3016-3', 2],
  ['5902-2', 12, 'sec', '5902-2', 12],
  ['11558-4', 7.4, 'units', '11558-4', 7.4],
  ['5811-5', 1.02, ' ', '5811-5', 1.02],
  ['9830-1', 3.5, 'Ratio', '9830-1', 3.5],
  ['6301-6', 1.1, undefined, '6301-6', 1.1],
  ['8480-6', 120, 'mm Hg', '8480-6', 120],
  ['8867-4', 72, 'beats/minute', '8867-4', 72],
  ['8331-1', 98.6, '°F', '8310-5', 37],
  ['29463-7', 154, 'lbs', '29463-7', 69.85],
])('%s of %d %s', (code, value, unit, canonical, expected) => {
  const result = measure(code, value, unit);
  expect(result.code).toBe(`LOINC/${canonical}`);
  expect((result.value ?? NaN) / expected).toBeCloseTo(1, 2.7);
});

test.each([
  ['2160-0', undefined],
  ['2160-0', '{value}'],
  ['2160-0', 'mg'],
  ['2160-0', 'mg/dL/h'],
  ['8310-5', ''],
  ['6690-2', 'g/L'],
  ['2777-1', 'mEq/L'],
  ['4548-4', 'mmol/L'],
  ['9318-7', 'mg/L'],
  ['6301-6', '%'],
])('%s in "%s" is not guessed at', (code, unit) => {
  expect(measure(code, 1, unit)).toEqual({ unmapped: 'unit' });
});

test('tells an unknown code from a test with no result or no finite one', () => {
  expect(measure('99999-9', 1, 'mg/dL')).toEqual({ unmapped: 'code' });
  expect(terminology.measurement([{ system: 'LOINC', code: '38483-4' }])).toEqual({ code: 'LOINC/2160-0' });
  expect(measure('2160-0', NaN, 'mg/dL')).toEqual({ unmapped: 'unit' });
});

test('names a test and its unit for display', () => {
  expect([terminology.title('LOINC/2160-0'), terminology.unit('LOINC/2160-0')]).toEqual(['Creatinine', 'mg/dL']);
  expect(terminology.unit('LOINC/8480-6')).toBe('mmHg');
  expect(terminology.unit('LOINC/6301-6')).toBeUndefined();
});

test('takes back every unit that it displays', () => {
  for (const { token } of tests) {
    expect(measure(token.slice(6), 1.5, terminology.unit(token))).toEqual({ code: token, value: 1.5 });
  }
});

test('gives one number for a result in JSON, in float32, and exported and read again', () => {
  const results = fc.double({ min: 0.001, max: 1e6, noNaN: true });
  fc.assert(
    fc.property(results, fc.constantFrom('mg/dL', 'umol/L'), (value, unit) => {
      const result = measure('2160-0', value, unit);
      expect(measure('2160-0', Math.fround(value), unit)).toEqual(result);
      expect(measure('2160-0', Math.fround(result.value ?? NaN), 'mg/dL')).toEqual(result);
    }),
    { seed: 3, numRuns: 1000 },
  );
  expect(measure('2160-0', Math.fround(1.2), 'mg/dL').value).toBe(1.2);
});

describe('against the UCUM library', () => {
  const library = ucum.UcumLhcUtils.getInstance();

  test('every canonical unit is valid', () => {
    const units = new Set(tests.map(({ unit }) => unit).filter(Boolean));
    expect([...units].filter((unit) => library.validateUnitString(unit).status !== 'valid')).toEqual([]);
  });

  test('every concentration converts from each mass and molar unit', () => {
    const concentrations = tests.filter(({ unit }) => /^[munp]?(g|mol)\/[dm]?L$/.test(unit));
    expect(concentrations.length).toBeGreaterThan(70);
    for (const { token, unit, gramsPerMole } of concentrations) {
      const mass = ['g/L', 'mg/dL', 'ug/mL', 'ng/dL', 'pg/mL'];
      const molar = ['mmol/L', 'umol/L', 'pmol/mL'];
      for (const from of gramsPerMole ? [...mass, ...molar] : unit.includes('mol') ? molar : mass) {
        const { toVal } = library.convertUnitTo(from, 7, unit, { molecularWeight: gramsPerMole });
        expect((measure(token.slice(6), 7, from).value ?? NaN) / toVal).toBeCloseTo(1, 4);
      }
    }
  });

  test.each([
    ['29463-7', '[lb_av]', 'kg'],
    ['29463-7', '[oz_av]', 'kg'],
    ['8302-2', '[in_i]', 'cm'],
    ['8302-2', 'm', 'cm'],
    ['8310-5', '[degF]', 'Cel'],
    ['11556-8', 'kPa', 'mm[Hg]'],
    ['789-8', '10*12/L', '10*6/uL'],
    ['1920-8', 'ukat/L', 'U/L'],
  ])('%s converts from %s to %s', (code, from, to) => {
    expect((measure(code, 70, from).value ?? NaN) / library.convertUnitTo(from, 70, to).toVal).toBeCloseTo(1, 4);
  });
});
