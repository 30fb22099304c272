// The names and units that files use for each variable, and the values that it can take.

import { columnName } from '../../platform/table.js';
import type { EnvironmentVariable } from './environment.js';

export type Conversion = (value: number) => number;

interface Quantity {
  /** As `squeeze` spells them. */
  readonly names: readonly string[];
  /** By the spelling that messages offer. */
  readonly units: Readonly<Record<string, Conversion>>;
  /** Only where one unit is all but universal. */
  readonly assumed?: string;
  /** Beyond what has been measured outdoors, in the canonical unit. */
  readonly min: number;
  readonly max: number;
  /** An instrument's noise can put clean air, or saturated air, this far past a limit. */
  readonly noise?: number;
}

const times =
  (factor: number): Conversion =>
  (value) =>
    value * factor;

/** At 25 °C and one atmosphere, the EPA's reference conditions. */
const LITRES_PER_MOLE = 24.45;

function gasUnits(gramsPerMole: number, perPpb = 1): Quantity['units'] {
  const perMicrogram = (perPpb * LITRES_PER_MOLE) / gramsPerMole;
  return {
    ppb: times(perPpb),
    ppm: times(1000 * perPpb),
    'ug/m3': times(perMicrogram),
    'mg/m3': times(1000 * perMicrogram),
  };
}

const PARTICLES = { units: { 'ug/m3': times(1), 'mg/m3': times(1000) }, assumed: 'ug/m3', min: 0, noise: 10 };
const DEGREES: Quantity['units'] = { C: times(1), F: (f) => (f - 32) / 1.8, K: (k) => k - 273.15 };

const QUANTITIES: Readonly<Record<EnvironmentVariable, Quantity>> = {
  ozone: { names: ['ozone', 'o3'], units: gasUnits(48), min: 0, max: 700, noise: 5 },
  'sulfur-dioxide': {
    names: ['sulfurdioxide', 'sulphurdioxide', 'so2'],
    units: gasUnits(64.07),
    min: 0,
    max: 10_000,
    noise: 5,
  },
  pm10: { names: ['pm10'], ...PARTICLES, max: 30_000 },
  'pm2.5': { names: ['pm25'], ...PARTICLES, max: 5000 },
  'nitrogen-dioxide': { names: ['nitrogendioxide', 'no2'], units: gasUnits(46.01), min: 0, max: 2000, noise: 5 },
  'carbon-monoxide': { names: ['carbonmonoxide', 'co'], units: gasUnits(28.01, 0.001), min: 0, max: 100, noise: 0.5 },
  temperature: { names: ['temperature', 'outdoortemperature', 'temp'], units: DEGREES, min: -90, max: 60 },
  'wind-speed': {
    names: ['windspeed', 'wind'],
    units: { 'm/s': times(1), 'km/h': times(1 / 3.6), mph: times(0.44704), knots: times(1852 / 3600) },
    min: 0,
    max: 75,
  },
  'relative-humidity': {
    names: ['relativehumidity', 'humidity', 'rh'],
    units: { percent: times(1), fraction: times(100) },
    assumed: 'percent',
    min: 0,
    max: 100,
    noise: 5,
  },
  precipitation: {
    names: ['precipitation', 'precip', 'rain', 'rainfall'],
    units: { mm: times(1), cm: times(10), in: times(25.4) },
    min: 0,
    max: 2000,
  },
  'dew-point': { names: ['dewpoint'], units: DEGREES, min: -90, max: 40 },
};

/** Other spellings of each unit, after `squeeze`. The EPA adds local or standard conditions to a mass. */
const SPELLINGS: Readonly<Partial<Record<string, RegExp>>> = {
  ppb: /^(ppbv|partsperbillion)$/,
  ppm: /^(ppmv|partspermillion)$/,
  'ug/m3': /^(ugm3|mcgm3|micrograms(per)?cubicmet(er|re))(lc|sc|25c)?$/,
  C: /^(deg(rees?)?|o)?(c|celsius|centigrade)$/,
  F: /^(deg(rees?)?|o)?(f|fahrenheit)$/,
  K: /^kelvin$/,
  'm/s': /^(mps|met(er|re)s(per)?second)$/,
  'km/h': /^kph$/,
  mph: /^miles(per)?hour$/,
  knots: /^(kn|kts?|knot)$/,
  percent: /^(pct|percentrelativehumidity)$/,
  mm: /^millimet(er|re)s$/,
  in: /^inch(es)?$/,
};

/** `µg/m³` → `ugm3` */
function squeeze(text: string): string {
  return columnName(text.normalize('NFKC').replace('%', 'percent')).replaceAll('μ', 'u').replaceAll('_', '');
}

export function variableNamed(text: string): EnvironmentVariable | undefined {
  const name = squeeze(text);
  return (Object.keys(QUANTITIES) as EnvironmentVariable[]).find((key) => QUANTITIES[key].names.includes(name));
}

export function unitsOf(variable: EnvironmentVariable): string[] {
  return Object.keys(QUANTITIES[variable].units);
}

/** To the canonical unit. Undefined for a unit that we do not know, or a missing one that could be several. */
export function conversionFrom(variable: EnvironmentVariable, unit: string): Conversion | undefined {
  const { units, assumed = '' } = QUANTITIES[variable];
  const written = squeeze(unit || assumed);
  return Object.entries(units).find(([name]) => squeeze(name) === written || SPELLINGS[name]?.test(written))?.[1];
}

/** The value, or the limit that noise took it past. Undefined if it is impossible. */
export function withinLimits(variable: EnvironmentVariable, value: number): number | undefined {
  const { min, max, noise = 0 } = QUANTITIES[variable];
  return value >= min - noise && value <= max + noise ? Math.min(max, Math.max(min, value)) : undefined;
}
