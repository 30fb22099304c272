import fc from 'fast-check';
import { parseSpan } from '../../src/platform/time.js';

const iso = (text: unknown) => {
  const span = parseSpan(text);
  return span && [span.first, span.last].map((instant) => new Date(instant).toISOString());
};

test.each([
  ['2024', '2024-01-01T00:00:00.000Z', '2024-12-31T23:59:59.999Z'],
  ['2024-02', '2024-02-01T00:00:00.000Z', '2024-02-29T23:59:59.999Z'],
  ['2024-02-29', '2024-02-29T00:00:00.000Z', '2024-02-29T23:59:59.999Z'],
])('%s is a span', (text, first, last) => expect(iso(text)).toEqual([first, last]));

test.each(['2024-01-31T10:30', '2024-01-31 10:30:00', '2024-01-31t10:30:00z', '2024-01-31T16:00:00.0000000+0530'])(
  '%s is an instant',
  (text) => expect(iso(text)).toEqual(['2024-01-31T10:30:00.000Z', '2024-01-31T10:30:00.000Z']),
);

test.each([
  '2023-02-29',
  '2024-04-31T10:00Z',
  '2024-13',
  '2024-00-01',
  '2024-01-01T25:00Z',
  '01/02/2024',
  '0001',
  2024,
])('%s is no time', (text) => expect(parseSpan(text)).toBeUndefined());

test('an instant is the same in every zone', () => {
  const instants = fc.integer({ min: -2e12, max: 7e12 });
  fc.assert(
    fc.property(instants, fc.integer({ min: -12, max: 14 }), (instant, hours) => {
      const offset = `${hours < 0 ? '-' : '+'}${String(Math.abs(hours)).padStart(2, '0')}:00`;
      expect(parseSpan(new Date(instant + hours * 3_600_000).toISOString().replace('Z', offset))?.first).toBe(instant);
    }),
    { seed: 4 },
  );
});
