import type { Home, Position } from '../../timeline/timeline.js';

/** The paper's eleven, each in the one unit that we keep it in. */
export const ENVIRONMENT_VARIABLES = {
  ozone: { name: 'ozone', unit: 'ppb' },
  'sulfur-dioxide': { name: 'sulfur dioxide', unit: 'ppb' },
  pm10: { name: 'PM10', unit: 'µg/m³' },
  'pm2.5': { name: 'PM2.5', unit: 'µg/m³' },
  'nitrogen-dioxide': { name: 'nitrogen dioxide', unit: 'ppb' },
  'carbon-monoxide': { name: 'carbon monoxide', unit: 'ppm' },
  temperature: { name: 'outdoor temperature', unit: '°C' },
  'wind-speed': { name: 'wind speed', unit: 'm/s' },
  'relative-humidity': { name: 'relative humidity', unit: '%' },
  precipitation: { name: 'precipitation', unit: 'mm' },
  'dew-point': { name: 'dew point', unit: '°C' },
} as const;

export type EnvironmentVariable = keyof typeof ENVIRONMENT_VARIABLES;

/** Air quality and weather, by place and day. */
export interface Environment {
  /** Those that any station has measured. */
  readonly variables: readonly EnvironmentVariable[];
  /** A home's own coordinates, or else the centre of its postal code. */
  locate(home: Home): Position | undefined;
  /** A value for each day from `first` to `last`, counted from the epoch. NaN where no station in range has one. */
  daily(variable: EnvironmentVariable, position: Position, first: number, last: number): Float64Array;
}
