// Invented rows in the EPA's layouts.

export const csv = (...rows: (string | (string | number)[])[]): string =>
  rows.map((row) => (typeof row === 'string' ? row : row.map((cell) => `"${cell}"`).join())).join('\n') + '\n';

export const oldDownloadHeader = (column: string): string =>
  `Date,Source,AQS_SITE_ID,POC,${column},UNITS,AQS_PARAMETER_CODE,SITE_LATITUDE,SITE_LONGITUDE`;

export const downloadHeader = (column: string): string =>
  `Date,Source,Site ID,POC,${column},Units,AQS Parameter Code,Site Latitude,Site Longitude`;

export const AIR_DATA_HEADER =
  'State Code,County Code,Site Num,Parameter Code,POC,Latitude,Longitude,Sample Duration,Pollutant Standard,' +
  'Date Local,Units of Measure,Event Type,Observation Percent,Arithmetic Mean,1st Max Value';

export function airDataRow(
  parameter: number,
  unit: string,
  mean: number,
  { duration = '1 HOUR', max = mean + 1, event = 'None', standard = '', percent = 100 } = {},
): (string | number)[] {
  const site = ['09', '999', '0001', parameter, 1, 41.5, -72.5];
  return [...site, duration, standard, '2021-03-04', unit, event, percent, mean, max];
}
