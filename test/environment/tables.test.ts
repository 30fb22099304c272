import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { DAY_MS, isoDate } from '../../src/platform/time.js';
import { importEnvironment } from '../../src/sources/environment/import.js';
import { loadEnvironment, NO_ENVIRONMENT } from '../../src/sources/environment/load.js';
import { distanceKm } from '../../src/timeline/places.js';
import { scratchFolder } from '../training/cohorts.js';
import { csv } from './files.js';

const scratch = scratchFolder();
let paths = 0;
const fresh = () => join(scratch, `${++paths}`);
const HEADER = 'station,latitude,longitude,date,pm10';
const HERE = { latitude: 41.5, longitude: -72.5 };
const DAY = Date.UTC(2021, 2, 14) / DAY_MS;

async function add(content: string | Buffer, dir = fresh()): Promise<string> {
  const file = fresh();
  writeFileSync(file, content);
  await importEnvironment([file], dir);
  return dir;
}

test.each([
  [
    '\uFEFFAir, by "day"\r\n\r\nStation;Lat;Lon;Date;PM10 (µg/m³);\r\nA;41,5;-72,5;14.03.2021;1,234;\r\n;;;;\r\n',
    1.234,
  ],
  [csv(HEADER, 'A,41.5,-72.5,3/4/21,1', HEADER, 'A, 41.5, -72.5, 3/14/21 0:00, "1,234.5"'), 1234.5],
  [csv(HEADER, 'A,41.5,-72.5,14-Mar-21,-2'), 0],
  [csv(HEADER, 'A,41.5,-72.5,20210314,9999', 'A,41.5,-72.5,20210315,1', 'A,41.5,-72.5,20210316,NA'), NaN],
])('a table as it was saved: %j', async (text, expected) => {
  const [value] = loadEnvironment(await add(text)).daily('pm10', HERE, DAY, DAY);
  expect(value).toEqual(Number.isNaN(expected) ? NaN : expect.closeTo(expected, 2));
});

test.each([
  [csv(HEADER, '', 'A,41.5,-72.5,03/04/2021,1'), /line 3: the date "03\/04\/2021".*--date-order/],
  [csv(HEADER, 'A,41.5,-72.5,2021-02-30,1'), /"2021-02-30" is not a date/],
  [csv(HEADER, 'A,41.5,-72.5,2021-03-04,"1,234"'), /Write 1.234 or 1234/],
  [csv(HEADER, 'A,41.5,-72.5,2021-03-04,1,5'), /line 2: there are more cells/],
  [csv(HEADER, 'A,-120.5,41.5,2021-03-04,1'), /latitude "-120.5"/],
  [csv(HEADER, 'A,41,-72,2021-03-04T01:00,1', 'A,41,-72,2021-03-04T02:00,2'), /line 3.*one value a day/],
  [csv(HEADER, '"A,41,-72,2021-03-04,1'), /quotation mark/],
  [csv(`${HEADER},PM10`, 'A,41,-72,2021-03-04,1,2'), /two columns named pm10/],
  [csv(`${HEADER},humidity`, 'A,41,-72,2021-03-04,1,0.6'), /could be a fraction/],
  [csv(HEADER), /nothing to import/],
  ['a,b\n1,2\n', /is not an EPA daily file/],
  ['PK\x03\x04', /zip archive/],
  [gzipSync(csv(HEADER, 'A,41,-72,2021-03-04,1')).subarray(0, -12), /Cannot read.*unexpected end/],
])('what is unclear is refused, with its cause: %#', async (content, message) => {
  await expect(add(content)).rejects.toThrow(message);
});

test('a later import shows without a restart, and a damaged one leaves the earlier in use', async () => {
  const dir = await add(csv(HEADER, 'A,41.5,-72.5,2021-03-14,7'));
  let now = 0;
  const errors: Error[] = [];
  const environment = loadEnvironment(dir, { clock: () => (now += 1000), onReloadError: (e) => errors.push(e) });
  const read = () => [...environment.daily('pm10', HERE, DAY, DAY + 1)].map(Math.round);
  expect(read()).toEqual([7, NaN]);
  await add(csv(HEADER, 'A,41.5,-72.5,2021-03-15,9'), dir);
  expect(read()).toEqual([7, 9]);
  writeFileSync(join(dir, 'environment.bin'), 'damaged');
  expect([...read(), ...read()]).toEqual([7, 9, 7, 9]);
  expect(errors).toHaveLength(1);
});

test('with no environment, all is unknown', () => {
  expect([...NO_ENVIRONMENT.daily('ozone', HERE, 1, 2)]).toEqual([NaN, NaN]);
  expect([{ position: HERE }, { postalCode: '06999' }].map(NO_ENVIRONMENT.locate)).toEqual([HERE, undefined]);
});

test('a value lies among those in range that day, however the rows were split among imports', async () => {
  const station = fc.nat(11);
  const reading = fc.record({ station, day: fc.nat(3), value: fc.nat(500) });
  const readings = fc.uniqueArray(reading, { minLength: 2, maxLength: 40, selector: (r) => `${r.station} ${r.day}` });
  const placeOf = (index: number) => ({ latitude: 41 + index / 7, longitude: -72.5 });
  await fc.assert(
    fc.asyncProperty(readings, fc.nat(20), async (all, home) => {
      const rows = all.map((r) => [r.station, placeOf(r.station).latitude, -72.5, isoDate(r.day * DAY_MS), r.value]);
      const whole = await add(csv(HEADER, ...rows));
      const parts = await add(csv(HEADER, rows[0]), await add(csv(HEADER, ...rows.slice(1))));
      const [values, again] = [whole, parts].map((dir) => loadEnvironment(dir).daily('pm10', placeOf(home), 0, 4));
      expect(again).toEqual(values);
      values.forEach((value, day) => {
        const inRange = all.filter((r) => r.day === day && distanceKm(placeOf(r.station), placeOf(home)) <= 100);
        if (inRange.length === 0) return expect(value).toBeNaN();
        expect(value).toBeGreaterThan(Math.min(...inRange.map((r) => r.value)) - 1e-3);
        expect(value).toBeLessThan(Math.max(...inRange.map((r) => r.value)) + 1e-3);
      });
    }),
    { seed: 1, numRuns: 30 },
  );
});
