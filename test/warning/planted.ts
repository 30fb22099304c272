// A made-up site whose outcome follows one lab's course and one pollutant, among attributes that mean nothing.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sigmoid } from '../../src/learners/logistic.js';
import { type Random, sample, seededRandom } from '../../src/learners/random.js';
import { dayOf, type Row, writeMeds } from '../training/cohorts.js';

const [MONTHS, DAYS, STATIONS] = [12, 1000, 30];
export const LABS = ['lung capacity', 'sodium', 'ferritin', 'albumin', 'urate'];
export const AIR = { 'pm2.5': 'PM2.5', ozone: 'ozone', temperature: 'temperature', 'relative-humidity': 'humidity' };
const indexes = (length: number) => Array.from({ length }, (_, index) => index);
const normal = (random: Random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

/** A lab's distance from its last value, by month. */
const COURSES = {
  fall: (month: number) => 20 * Math.min(1, (MONTHS - 1 - month) / 6),
  rise: (month: number) => -20 * (1 - month / (MONTHS - 1)),
  dip: (month: number) => (month >= 8 && month <= 10 ? -20 : 0),
};

/** The log-odds that a home's PM2.5 adds, from its days before the prediction, latest last. */
const EXPOSURES = {
  mean: (days: number[]) => 0.2 * (mean(days.slice(-10)) - 12),
  peaks: (days: number[]) => 0.6 * (Math.min(5, days.slice(-14).filter((value) => value >= 22).length) - 1),
};

export interface Planted {
  seed: number;
  /** With neither, the outcome is chance. */
  course?: keyof typeof COURSES;
  exposure?: keyof typeof EXPOSURES;
}

/** Days that resemble the day before, in standard deviations. */
function weather(random: Random): number[] {
  let level = normal(random);
  return indexes(DAYS).map(() => (level = 0.8 * level + 0.6 * normal(random)));
}

/**
 * Every lab takes the course in three people in ten. The others have the same values, shuffled but for the last, so the
 * last value, the mean and the extremes tell nothing. Only the first lab's course raises the risk.
 */
function labRows(subject_id: number, day: number, lab: number, course: number[], random: Random) {
  const follows = random() < 0.3;
  const offsets = follows ? course : [...sample(course.slice(0, -1), MONTHS, random), course.at(-1)!];
  const level = 70 + 10 * normal(random);
  const rows = offsets.flatMap((offset, month): Row[] => {
    const time = dayOf(day - 5 - Math.round(30.5 * (MONTHS - 1 - month) + 20 * random()));
    const isMissed = month < MONTHS - 1 && random() < 0.1;
    return isMissed
      ? []
      : [{ subject_id, time, code: `LAB/${lab}`, numeric_value: level + offset + 2 * normal(random) }];
  });
  return { follows, rows };
}

/** Writes `meds/`, `stations.csv`, `config.json`, `library.json`, and `task.json`, which names only that library. */
export async function writeSite(dir: string, { seed, course, exposure }: Planted): Promise<void> {
  const random = seededRandom(seed);
  // Too far apart for one to be interpolated from another.
  const stations = indexes(STATIONS).map((station) => ({
    latitude: 30 + 3 * (station % 5),
    longitude: -110 + 3 * Math.floor(station / 5),
    particles: weather(random).map((level) => 10 * Math.exp(0.6 * level)),
    others: [40, 15, 55].map((centre) => weather(random).map((level) => centre + 7 * level)),
  }));
  const lines = stations.flatMap(({ latitude, longitude, particles, others }, station) =>
    particles.map((value, day) => {
      const values = [value, ...others.map((days) => days[day])].map((own) => own.toFixed(1));
      return [`s${station}`, latitude, longitude, dayOf(day).slice(0, 10), ...values].join();
    }),
  );

  const files: Record<string, Row[]> = { 'tasks/crisis/0.parquet': [] };
  const offsets = indexes(MONTHS).map(COURSES[course ?? 'fall']);
  let subject_id = 7_000_000;
  for (const [split, people] of Object.entries({ train: 2000, tuning: 700, held_out: 500 })) {
    files[`data/${split}/0.parquet`] = indexes(people).flatMap(() => {
      subject_id++;
      const { latitude, longitude, particles } = stations[Math.floor(random() * STATIONS)];
      const day = 40 + Math.floor(random() * (DAYS - 40));
      const labs = LABS.map((_, lab) => labRows(subject_id, day, lab, offsets, random));
      const air = exposure ? EXPOSURES[exposure](particles.slice(0, day - 1)) : 0;
      const boolean_value = random() < sigmoid((course ? 2.2 * Number(labs[0].follows) - 2.4 : -1.4) + air);
      files['tasks/crisis/0.parquet'].push({ subject_id, prediction_time: dayOf(day), boolean_value });
      return [
        { subject_id, time: null, code: random() < 0.5 ? 'Gender/F' : 'Gender/M' },
        { subject_id, time: null, code: 'Home/LATITUDE', numeric_value: latitude },
        { subject_id, time: null, code: 'Home/LONGITUDE', numeric_value: longitude },
        { subject_id, time: `${1940 + Math.floor(40 * random())}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
        ...indexes(Math.floor(5 * random())).map(() => ({
          subject_id,
          time: dayOf(day - Math.floor(360 * random())),
          code: 'ICD10CM/J06.9',
        })),
        ...labs.flatMap(({ rows }) => rows),
      ];
    });
  }

  const labs = LABS.map((name, lab) => [`lab${lab}`, { name, group: 'labs', localCodes: [`LAB/${lab}`] }] as const);
  const air = Object.entries(AIR).map(
    ([environment, name]) => [environment, { name, group: 'air', environment }] as const,
  );
  const json = {
    'config.json': { environment: 'air' },
    'library.json': {
      attributes: {
        age: { name: 'age', group: 'age', fact: 'age' },
        colds: { name: 'colds', group: 'diagnoses', codes: ['ICD10CM/J06'] },
        ...Object.fromEntries([...labs, ...air]),
      },
      features: [
        { name: 'age', of: 'age', measure: 'last' },
        { name: 'last {}', of: labs.map(([key]) => key), measure: 'last', last: '1 year' },
        { name: 'last {}', of: Object.keys(AIR), measure: 'last', last: '2 days' },
      ],
    },
    'task.json': {
      task: 'crisis',
      warning: {
        cohort: { name: 'lung disease' },
        outcome: { code: 'crisis', name: 'a crisis', settings: [], labelFolder: 'crisis' },
      },
      features: ['library.json'],
      search: { trials: 2, folds: 2, learners: ['logistic'] },
      groupTable: false,
    },
  };
  mkdirSync(dir, { recursive: true });
  for (const [name, content] of Object.entries(json)) writeFileSync(join(dir, name), JSON.stringify(content));
  const header = 'station,latitude,longitude,date,pm2.5,ozone_ppb,Temperature (°C),relative_humidity';
  writeFileSync(join(dir, 'stations.csv'), [header, ...lines].join('\n'));
  await writeMeds(join(dir, 'meds'), files);
}
