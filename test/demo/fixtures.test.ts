import { loadFixtures } from '../../src/demo/fixtures.js';
import { DAY_MS } from '../../src/platform/time.js';

const instantsIn = (value) =>
  [...JSON.stringify(value).matchAll(/"(\d{4}-\d\d-\d\d[^"]*)"/g)].map(([, text]) => Date.parse(text));

describe.each(['2024-02-29T00:00:00Z', '2031-07-04T13:29:59Z', '2031-07-04T13:30:00Z'])('at %s', (instant) => {
  const now = Date.parse(instant);

  test('each chart ends within about a day, and nothing lies in the future', () => {
    const fixtures = loadFixtures(now);
    expect(fixtures).toHaveLength(15);
    for (const { resources, encounter } of fixtures) {
      const { start, end = start } = encounter.period;
      expect(Math.max(...instantsIn(resources))).toBeLessThanOrEqual(now);
      expect(Date.parse(end)).toBeGreaterThan(now - 1.1 * DAY_MS);
    }
  });

  test('a month later every date, births included, has moved by the same whole days', () => {
    const later = instantsIn(loadFixtures(now + 31 * DAY_MS));
    expect(later).toEqual(instantsIn(loadFixtures(now)).map((time) => time + 31 * DAY_MS));
  });
});

test('every reference resolves within its chart, and no two resources share an id', () => {
  const all = [];
  for (const { resources } of loadFixtures(Date.now())) {
    const own = resources.map(({ resourceType, id }) => `${resourceType}/${id}`);
    const references = [...JSON.stringify(resources).matchAll(/"reference":"([^"#]+)"/g)].map(([, to]) => to);
    expect(own).toEqual(expect.arrayContaining(references));
    all.push(...own);
  }
  expect(new Set(all).size).toBe(all.length);
});
