// Checks the shipped tables against the publishers' files, which come by another route than our sources.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { shippedPath } from '../../src/platform/paths.js';
import { readRows, splitList } from '../../src/terminology/tables.js';
import { loadTerminology } from '../../src/terminology/terminology.js';

const terminology = loadTerminology();
const { icd10cm } = terminology;

const reference = (file: string): string =>
  gunzipSync(readFileSync(shippedPath('..', 'shared', 'terminology', `${file}.gz`))).toString();
const lines = (file: string): string[] => reference(file).trimEnd().split(/\r?\n/);
const table = (file: string): string[][] =>
  lines(file)
    .slice(1)
    .map((line) => line.split('\t'));
const dotted = (key: string): string => key.replace(/^(...)(?=.)/, '$1.');
const words = (text: string): string[] =>
  text
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? [];
const share = <T>(items: T[], holds: (item: T) => boolean): number => items.filter(holds).length / items.length;

describe('ICD-10-CM', () => {
  const order = lines('icd10cm-order-2026.txt').map((line) => ({
    code: dotted(line.slice(6, 13).trim()),
    billable: line[14] === '1',
    title: line.slice(77),
  }));

  test("has the codes and billable flags of CMS's FY2026 order file", () => {
    expect(readRows('icd10cm.tsv.gz')).toHaveLength(order.length);
    expect(order.filter(({ code }) => !icd10cm.has(code))).toEqual([]);
    expect(order.filter(({ code, billable }) => icd10cm.isBillable(code, '2026-06-01') !== billable)).toEqual([]);
  });

  test('has its titles, but for accents and the few that the tabular list words otherwise', () => {
    const same = (code: string, title: string): boolean =>
      words(terminology.title(`ICD10CM/${code}`) ?? '').join() === words(title).join();
    expect(share(order, ({ code, title }) => same(code, title))).toBeGreaterThan(0.999);
  });

  test('has the hierarchy of FY2027, for the codes that both have', () => {
    const shared = table('icd10cm-2027-reconstructed.tsv').filter(([key]) => icd10cm.has(dotted(key)));
    expect(shared.length).toBeGreaterThan(98_000);
    expect(shared.filter(([key, , parent]) => (icd10cm.parent(dotted(key)) ?? '') !== dotted(parent))).toEqual([]);
  });

  const years = table('billable-years-2016-2027.tsv');
  test.each(Array.from({ length: 12 }, (_, index) => 2016 + index))(
    'calls no code billable that was not in FY%d, and misses under 4% of those that were',
    (year) => {
      // The reference has U07 from FY2021, though it was added on 2020-04-01.
      const wasBillable = ([key, first, last]: string[]): boolean =>
        (key.startsWith('U07') ? 2020 : Number(first)) <= year && year <= Number(last);
      const isBillable = ([key]: string[]): boolean => icd10cm.isBillable(dotted(key), `${year}-09-30`);
      expect(years.filter((row) => isBillable(row) && !wasBillable(row))).toEqual([]);
      expect(share(years.filter(wasBillable), isBillable)).toBeGreaterThan(0.96);
    },
  );

  test("agrees with AHRQ's 2026 chronic condition indicator", () => {
    const rated = table('ccir-v2026.1.tsv').filter(([key, rating]) => rating !== '9' && icd10cm.has(dotted(key)));
    expect(share(rated, ([key, rating]) => icd10cm.isChronic(dotted(key)) === (rating === '1'))).toBeGreaterThan(0.99);
  });
});

test('ICD-9-CM codes lead to a category that the 2018 GEM gives them', () => {
  const categories = new Map<string, string[]>();
  for (const [code, target] of lines('2018_I9gem.txt').map((line) => line.split(/\s+/))) {
    if (target !== 'NoDx') categories.set(code, [...(categories.get(code) ?? []), target.slice(0, 3)]);
  }
  const agrees = ([code, expected]: [string, string[]]): boolean =>
    terminology.diagnosis([{ system: 'ICD9CM', code }])?.codes.some((token) => expected.includes(token.slice(8, 11))) ??
    false;
  expect(share([...categories], agrees)).toBeGreaterThan(0.99);
});

describe('SNOMED CT', () => {
  const { compose } = JSON.parse(reference('ValueSet-snomed-intl-gps-2020.json'));
  const terms = new Map<string, string>(compose.include[0].concept.map(({ code, display }: any) => [code, display]));
  const rows = readRows('snomed-to-icd10cm.tsv');

  test('says truly which ids are in the Global Patient Set, and has terms only for those', () => {
    expect(rows.filter(([id, , gps, label]) => terms.has(id) !== (gps === 'yes') || terms.has(id) !== !!label)).toEqual(
      [],
    );
    expect(rows.filter(([id]) => terms.has(id)).length).toBeGreaterThan(500);
  });

  test('labels each id as the Global Patient Set does', () => {
    const term = (id: string): string => words(terms.get(id)?.replace(/ \([^(]+\)$/, '') ?? '').join();
    expect(rows.filter(([id, , , label]) => label && words(label).join() !== term(id))).toEqual([]);
  });
});

test("LOINC names are LOINC's, in one of two releases", () => {
  const names = [
    ...parse(reference('top2000-US-v1.6.csv'), { from_line: 2 }).map(([code, name]) => [code, name]),
    ...parse(reference('d_labitems_to_loinc.csv'), { from_line: 2 }).map((row) => [row[11], row[6]]),
  ];
  const namesOf = (code: string): string[] => names.filter(([id]) => id === code).map(([, name]) => words(name).join());
  const listed = readRows('loinc.tsv').filter(([code]) => namesOf(code).length > 0);
  expect(listed.length).toBeGreaterThan(150);
  expect(listed.filter(([code, name]) => !namesOf(code).includes(words(name).join()))).toEqual([]);
});

describe('RxNorm', () => {
  const ingredients2020 = table('rxcui-to-ingredient-2020-03.tsv');
  const ingredients2025 = table('cpc-2025-product-ingredient-PARTIAL.tsv');
  const rows = readRows('rxnorm-ingredients.tsv');

  test("each id has NLM's name", () => {
    const known = new Set([
      ...ingredients2020.map(([, id, name]) => `${id} ${name.toLowerCase()}`),
      ...ingredients2025.map(([, id, , name]) => `${id} ${name.toLowerCase()}`),
    ]);
    const unconfirmed = rows.filter(([id, name]) => !known.has(`${id} ${name.toLowerCase()}`));
    // Both references are partial, and neither has this one.
    expect(unconfirmed.map(([, name]) => name)).toEqual(['argatroban']);
  });

  test('no other id is an ingredient with a row of its own', () => {
    const ids = new Set(rows.map(([id]) => id));
    expect(rows.flatMap(([, , , others]) => splitList(others)).filter((id) => ids.has(id))).toEqual([]);
  });

  test("the ingredients read from a product's name are the ones that NLM gives it", () => {
    const expected = new Map<string, Set<string>>();
    for (const [product, code] of [...ingredients2020, ...ingredients2025]) {
      const tokens = terminology.drug([{ system: 'RxNorm', code }]);
      expected.set(product, new Set([...(expected.get(product) ?? []), ...tokens]));
    }
    const in2020 = new Set(ingredients2020.map(([product]) => product));
    const products = table('cpc-2025-products-PARTIAL.tsv')
      .filter(([id]) => in2020.has(id) && expected.get(id)?.size)
      .map(([id, , name]) => ({
        name,
        found: terminology.drug([], [name]),
        tokens: [...(expected.get(id) ?? [])].sort(),
      }));
    expect(products.length).toBeGreaterThan(5000);
    expect(share(products, ({ found, tokens }) => found.join() === tokens.join())).toBeGreaterThan(0.95);
  });
});
