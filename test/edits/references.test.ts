import { parseNote } from '../../src/terminology/icd10cm-references.js';
import type { NotesFile } from '../../src/terminology/icd10cm-releases.js';
import { readMapping } from '../../src/terminology/tables.js';

test.each([
  ['heart failure (I50.-)', 'I50.9 I50.22', 'I51.9'],
  ['skin (C43-C44)', 'C43.0 C4A.0 C44.90', 'C45.0 C41.9'],
  ['soft tissue (C45-C49)', 'C49.9', 'C4A.0'],
  ['hypertension (I10-I1A)', 'I16.0 I1A.0', 'I20.0'],
  ['airways (J44-J45)', 'J4A.0 J4B J45.909', 'J47.0'],
  ['gout (M05-M10)', 'M1A.00X0 M10.9', 'M11.00'],
  ['congenital (Q00-QA0)', 'Q99.9 QA0.8', 'R00.0 QA1.0'],
  ['rheumatic (I01.0 -I01.9)', 'I01.1', 'I02.0'],
  ['apnea (P28.3- - P28.4-)', 'P28.30 P28.49', 'P28.5'],
  ['classifiable to S06.0- to S06.8-code to injury', 'S06.5X0A', 'S06.9X0A'],
  ['torticollis NOS M43.6', 'M43.6', 'M43.5X2'],
  ['a list (K50.014, K50.114,)', 'K50.114', 'K50.113'],
  ['kidney (E08-E13 with .22)', 'E08.22 E11.22', 'E11.21 E11.9'],
  ['angiopathy (E08-E13 with .51-.52)', 'E10.51 E13.52', 'E11.59'],
  ['skin (E08-E13 with .62-)', 'E11.621', 'E11.65'],
  ['aphasia (I69. with final characters -20)', 'I69.320', 'I69.321'],
  ['whooping cough (A37 with fifth-character 1)', 'A37.01', 'A37.10'],
  ['psychosis (F11-F19 with fifth to sixth characters 51)', 'F12.151', 'F12.150 F10.151'],
  ['open fracture (S92.-with 7th character B)', 'S92.001B', 'S92.001A'],
  ['underdosing (T36-T50) with fifth or sixth character 6', 'T38.3X6A T36.96XA', 'T36.6X5A T40.605A'],
])('reads "%s"', (note, inside, outside) => {
  const references = parseNote(note).references!;
  expect(`${inside} ${outside}`.split(' ').filter(references.includes)).toEqual(inside.split(' '));
});

test('every Excludes1 note that names a code is read, but for two that narrow it in prose', () => {
  const { notes } = JSON.parse(readMapping('icd10cm-notes.json.gz')) as NotesFile;
  const lines = notes.flatMap(([, { excludes1 = [] }]) => excludes1);
  const isUnread = (line: string): boolean => {
    const { words, references } = parseNote(line);
    return !references?.categories.size || /\b[A-Z]\d\d|character/.test(words);
  };
  expect(lines.length).toBeGreaterThan(5000);
  expect(lines.filter((line) => /\b[A-Z]\d[\dA-Z]\b/.test(line) && isUnread(line))).toEqual([
    'diabetic acidosis - see categories E08-E10, E11, E13 with ketoacidosis',
    'open fracture of elbow and forearm (S52.- with open fracture 7th character)',
  ]);
});
