import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { commandsIn } from '../cli/commands.js';
import { scratchFolder } from '../training/cohorts.js';
import { AIR_DATA_HEADER, airDataRow, csv, downloadHeader, oldDownloadHeader } from './files.js';

const scratch = scratchFolder();
const { succeed, expectRefusal } = commandsIn(scratch);
const write = (name: string, content: string | Buffer) => writeFileSync(join(scratch, name), content);
const at = (dir: string, place = '--position 41.5,-72.5', date = '2021-03-04') =>
  JSON.parse(succeed(`environment at ${dir} --date ${date} ${place} --json`));
const near = (values: Record<string, number>) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expect.closeTo(value, 3)]));
const PLAIN = 'station,latitude,longitude,date';

test("Download Daily Data, in either spelling, gives the mean of a site's monitors", () => {
  const row = (poc: number, value: number, unit: string, id = '099990001') =>
    `03/04/2021,AQS,${id},${poc},${value},${unit},1,41.5,-72.5`;
  const pm = [row(1, 8, 'ug/m3 LC'), row(2, 12, 'ug/m3 LC', '99990001.0'), row(3, -80, 'ug/m3 LC')];
  write('pm.csv.gz', gzipSync(csv(downloadHeader('Daily Mean PM2.5 Concentration'), ...pm)));
  write('o3.csv', csv(oldDownloadHeader('Daily Max 8-hour Ozone Concentration'), row(1, 0.041, 'ppm', '09-999-0001')));
  write('no2.csv', csv(downloadHeader('Daily Max 1-hour NO2 Concentration'), row(1, 17, 'ppb')));
  const report = succeed('environment import pm.csv.gz o3.csv no2.csv --out download');
  expect(report).toContain('set aside: 1 impossible for pm2.5');
  expect(report).toMatch(/pm2\.5 +\| µg\/m³ \| 1 /);
  expect(at('download')).toEqual(near({ ozone: 41, 'pm2.5': 10, 'nitrogen-dioxide': 17 }));
  expect(at('download', '--position 45,-72.5').ozone).toBeNull();
});

test('AirData gives one value for the several rows of a day, smoke included', () => {
  const [mass, day] = ['Micrograms/cubic meter (LC)', '24-HR BLK AVG'];
  const rows = [
    airDataRow(88101, mass, 5, { duration: day, event: 'Excluded' }),
    airDataRow(88101, mass, 90, { duration: day, event: 'Included', standard: 'PM25 24-hour 2012' }),
    airDataRow(88101, mass, 90, { duration: day, event: 'Included', standard: 'PM25 Annual 2012' }),
    airDataRow(88502, mass, 300, { percent: 8 }),
    airDataRow(42101, 'Parts per million', 0.3, { max: 2 }),
    airDataRow(42101, 'Parts per million', 0.3, { max: 0.7, duration: '8-HR RUN AVG END HOUR' }),
    airDataRow(42401, 'Parts per billion', 1, { max: 3, duration: '3-HR BLK AVG' }),
    airDataRow(42401, 'Parts per billion', 1, { max: 6 }),
    airDataRow(62101, 'Degrees Fahrenheit', 50),
    airDataRow(62103, 'Degrees Fahrenheit', 23),
    airDataRow(62201, 'Percent relative humidity', 61),
    airDataRow(61103, 'Knots', 9),
    airDataRow(61104, 'Degrees Compass', 180),
  ];
  write('daily.csv', csv(AIR_DATA_HEADER, ...rows));
  succeed('environment import daily.csv --out airdata');
  const weather = { temperature: 10, 'dew-point': -5, 'relative-humidity': 61, 'wind-speed': 4.63 };
  expect(at('airdata')).toEqual(near({ 'pm2.5': 90, 'carbon-monoxide': 0.7, 'sulfur-dioxide': 6, ...weather }));
});

test('imports add up, and one that fails changes nothing', () => {
  write('a.csv', csv(`${PLAIN},Precipitation (in)`, 'A,41.5,-72.5,2021-03-04,1', 'A,41.5,-72.5,2021-03-05,1'));
  write('b.csv', csv(`${PLAIN},variable,value,unit`, 'A,41.5,-72.5,2021-03-05,rain,3,mm'));
  write('zips.txt', 'GEOID\tALAND\tINTPTLAT\tINTPTLONG   \n06999\t1\t41.6\t-72.5   \n');
  write('bad.csv', csv(`${PLAIN},temperature`, 'A,41.5,-72.5,2021-03-04,20'));
  succeed('environment import a.csv zips.txt --out daily');
  const stored = () => readFileSync(join(scratch, 'daily/environment.bin'));
  const before = stored();
  expectRefusal('environment import b.csv bad.csv --out daily', /bad.csv, line 2: temperature has no unit.*C, F, K/);
  expect(stored()).toEqual(before);
  succeed('environment import b.csv --out daily');
  expect(readdirSync(join(scratch, 'daily'))).toEqual(['environment.bin']);
  expect(at('daily', '--postal-code 06999-1234')).toEqual(near({ precipitation: 25.4 }));
  expect(at('daily', '--postal-code 6999', '2021-03-05')).toEqual(near({ precipitation: 3 }));

  write('daily/import.lock', '');
  expectRefusal('environment import b.csv --out daily', /Another import/);
  write('daily/environment.bin', before.subarray(0, -1));
  expectRefusal('environment check daily', /is damaged/);
  write('daily/environment.bin', '{"formatVersion":2}\n');
  expectRefusal('environment check daily', /has format 2.*Upgrade/);
});

test('check compares both methods on the same station-days', () => {
  const rows = ['A,40,-72,10', 'B,40.1,-72,12', 'C,45,-72,20'].map((row) => `2021-03-04,${row}`);
  write('check.csv', csv('date,station,lat,lon,temperature_c', ...rows));
  succeed('environment import check.csv --out check');
  expect(JSON.parse(succeed('environment check check --json'))).toMatchObject([
    {
      stationDays: 3,
      outOfRange: 1,
      compared: 2,
      interpolation: near({ rmse: 2, mae: 2 }),
      regionalMean: { mae: 4.5 },
    },
  ]);
});
