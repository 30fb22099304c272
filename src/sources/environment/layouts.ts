// Which cells of a row hold what, in each kind of file. The EPA describes its files at
// https://aqs.epa.gov/aqsweb/airdata/FileFormats.html

import type { TableRow } from '../../platform/table.js';
import { CellError } from '../cells.js';
import type { EnvironmentVariable } from './environment.js';
import { conversionFrom, variableNamed } from './units.js';

type Cells = TableRow['cells'];

/** One value of a row, as written. */
export interface Entry {
  readonly variable: EnvironmentVariable;
  readonly text: string;
  readonly unit: string;
}

interface Located {
  /** Column names. */
  readonly latitude: string;
  readonly longitude: string;
}

export interface StationLayout extends Located {
  readonly date: string;
  readonly isEpa?: true;
  readonly unreadColumns?: readonly string[];
  station(cells: Cells): { id: string; region: string; monitor: string };
  /** Or the reason why the row is of no use. */
  entries(cells: Cells): readonly Entry[] | string;
}

export interface PostalLayout extends Located {
  readonly postalCode: string;
}

const OTHER_VARIABLE = 'of another variable';

const AQS_PARAMETERS: Readonly<Partial<Record<string, EnvironmentVariable>>> = {
  42101: 'carbon-monoxide',
  42401: 'sulfur-dioxide',
  42602: 'nitrogen-dioxide',
  44201: 'ozone',
  61103: 'wind-speed',
  62101: 'temperature',
  62103: 'dew-point',
  62201: 'relative-humidity',
  81102: 'pm10',
  88101: 'pm2.5',
  88502: 'pm2.5',
};

/** Download Daily Data gives a gas only as its highest mean over this time. AirData is read alike, so that they mix. */
const PEAK_DURATIONS: Readonly<Partial<Record<EnvironmentVariable, RegExp>>> = {
  ozone: /^8.h/i,
  'carbon-monoxide': /^8.h/i,
  'sulfur-dioxide': /^1.h/i,
  'nitrogen-dioxide': /^1.h/i,
};
/** A mean of fewer of the day's hours is not the day's mean. */
const MIN_PERCENT_OBSERVED = 75;

/** Programs that take a code for a number drop its leading zeros, or add `.0`. */
const codeOf = (cell: string | undefined, digits = 0): string =>
  cell ? cell.replace(/\.0+$/, '').padStart(digits, '0') : '';

function downloadLayout(columns: readonly string[]): StationLayout | undefined {
  const value = columns.find((name) => /^daily_(mean|max_\d_hour)_.+_concentration$/.test(name));
  const site = columns.find((name) => name === 'site_id' || name === 'aqs_site_id');
  const needed = ['date', 'units', 'site_latitude', 'site_longitude'];
  if (!value || !site || !needed.every((name) => columns.includes(name))) return undefined;
  const variable = variableNamed(value.replace(/^daily_(mean|max_\d_hour)_|_concentration$/g, ''));
  return {
    date: 'date',
    latitude: 'site_latitude',
    longitude: 'site_longitude',
    isEpa: true,
    station(cells) {
      const id = codeOf(cells[site]!.replaceAll('-', ''), 9);
      return { id, region: id.slice(0, 2), monitor: `${codeOf(cells.aqs_parameter_code)}-${codeOf(cells.poc, 2)}` };
    },
    entries: (cells) => (variable ? [{ variable, text: cells[value]!, unit: cells.units! }] : OTHER_VARIABLE),
  };
}

// prettier-ignore
const AIR_DATA_COLUMNS = [
  'state_code', 'county_code', 'site_num', 'parameter_code', 'latitude', 'longitude', 'sample_duration', 'date_local',
  'units_of_measure', 'arithmetic_mean', '1st_max_value',
];

const AIR_DATA: StationLayout = {
  date: 'date_local',
  latitude: 'latitude',
  longitude: 'longitude',
  isEpa: true,
  station(cells) {
    const region = codeOf(cells.state_code, 2);
    const id = region + codeOf(cells.county_code, 3) + codeOf(cells.site_num, 4);
    return { id, region, monitor: `${codeOf(cells.parameter_code)}-${codeOf(cells.poc, 2)}` };
  },
  entries(cells) {
    if (!cells.parameter_code) throw new CellError('the parameter code is missing.');
    const variable = AQS_PARAMETERS[codeOf(cells.parameter_code)];
    if (!variable) return OTHER_VARIABLE;
    // Patients breathe a wildfire's smoke whether or not it counts against a standard.
    if (/exclu/i.test(cells.event_type ?? '')) return 'that leave out exceptional events';
    const peak = PEAK_DURATIONS[variable];
    if (peak && !peak.test(cells.sample_duration!)) return 'for another averaging time';
    if (!peak && parseFloat(cells.observation_percent ?? '') < MIN_PERCENT_OBSERVED) {
      return `from under ${MIN_PERCENT_OBSERVED}% of the day`;
    }
    return [{ variable, text: cells[peak ? '1st_max_value' : 'arithmetic_mean']!, unit: cells.units_of_measure! }];
  },
};

/** `pm2_5_ug_m3` is a variable and a unit. `temperature_max` and `wind_direction` are neither. */
function valueColumn(column: string): (Omit<Entry, 'text'> & { column: string }) | undefined {
  const words = column.split('_');
  for (let count = words.length; count > 0; count--) {
    const variable = variableNamed(words.slice(0, count).join(''));
    const unit = words.slice(count).join('_');
    if (variable && (unit === '' || conversionFrom(variable, unit))) return { column, variable, unit };
  }
  return undefined;
}

function plainLayout(columns: readonly string[]): StationLayout | PostalLayout | undefined {
  const find = (...names: string[]): string | undefined => names.find((name) => columns.includes(name));
  const latitude = find('latitude', 'lat', 'intptlat');
  const longitude = find('longitude', 'lon', 'lng', 'long', 'intptlong');
  if (!latitude || !longitude) return undefined;
  const [id, date] = [find('station', 'station_id'), find('date')];
  if (!id && !date) {
    // The Gazetteer's files of counties and places have a GEOID too, and also a state.
    const postalCode = find('postal_code', 'postcode', 'zip', 'zip_code', 'zipcode', 'zcta', 'zcta5', 'geoid');
    return postalCode && !(postalCode === 'geoid' && find('usps')) ? { postalCode, latitude, longitude } : undefined;
  }
  if (!id || !date) return undefined;

  const [region, unit] = [find('region', 'state'), find('unit', 'units')];
  const common = {
    date,
    latitude,
    longitude,
    station: (cells: Cells) => ({ id: codeOf(cells[id]), region: region ? codeOf(cells[region]) : '', monitor: '' }),
  };
  if (find('variable') && find('value')) {
    return {
      ...common,
      entries(cells) {
        if (!cells.variable) throw new CellError('the variable is missing.');
        const variable = variableNamed(cells.variable);
        return variable ? [{ variable, text: cells.value!, unit: unit ? cells[unit]! : '' }] : OTHER_VARIABLE;
      },
    };
  }
  const values = columns.flatMap((column) => valueColumn(column) ?? []);
  const read = [id, date, latitude, longitude, region, ...values.map(({ column }) => column)];
  if (values.length === 0) return undefined;
  return {
    ...common,
    unreadColumns: columns.filter((column) => column !== '' && !read.includes(column)),
    entries: (cells) => values.map(({ column, variable, unit }) => ({ variable, unit, text: cells[column]! })),
  };
}

export function layoutOf(columns: readonly string[]): StationLayout | PostalLayout | undefined {
  if (AIR_DATA_COLUMNS.every((name) => columns.includes(name))) return AIR_DATA;
  return downloadLayout(columns) ?? plainLayout(columns);
}
