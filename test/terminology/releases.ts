// Small files in the publishers' layouts. The ids of the drugs and concepts are made up, but for the ingredients'.

export const orderFile = (codes: readonly (readonly [string, 0 | 1, string])[]): string =>
  codes
    .map(
      ([key, flag, title], at) =>
        `${String(at + 1).padStart(5, '0')} ${key.padEnd(7)} ${flag} ${title.slice(0, 60).padEnd(60)} ${title}\r\n`,
    )
    .join('');

const FILLERS = 'A09 B20 C01 D62 F04 G10 H22 K30 L00 M25 N19 O80 P84 Q02 R51 S00 T07 V00 W19 X58 Y09 Z99'.split(' ');

/** FY2027 subdivided I42.0 and added J4B. */
export const CODES_2027 = (
  [
    ...FILLERS.map((key) => [key, 1, `Filler ${key}`]),
    ['E11', 0, 'Type 2 diabetes mellitus'],
    ['E119', 1, 'Type 2 diabetes mellitus without complications'],
    ['I10', 1, 'Essential (primary) hypertension'],
    ['I42', 0, 'Cardiomyopathy'],
    ['I420', 0, 'Dilated cardiomyopathy'],
    ['I4201', 1, 'Familial-genetic dilated cardiomyopathy'],
    ['J4B', 1, 'Pulmonary mycetoma'],
  ] as [string, 0 | 1, string][]
).sort();

/** It has one note, which no real release has. */
export function tabularFile(year: number): string {
  const diag = (key: string, title: string): string =>
    `<diag><name>${key.replace(/^(...)(?=.)/, '$1.')}</name><desc>${title}</desc>${
      key === 'J4B' ? '<excludes1><note>hypertension (I10)</note></excludes1>' : ''
    }</diag>`;
  const sections = CODES_2027.filter(([, flag]) => flag).map(
    ([key, , title]) => `<section id="${key.slice(0, 3)}">${diag(key, title)}</section>`,
  );
  return `<?xml version="1.0" encoding="utf-8"?>\n<ICD10CM.tabular>\n<version>${year}</version>\n<chapter><name>1</name>\n${sections.join('\n')}\n</chapter>\n</ICD10CM.tabular>\n`;
}

const atom = (rxcui: number, tty: string, name: string, sab = 'RXNORM') =>
  `${rxcui}|ENG||||||1|1|${rxcui}||${sab}|${tty}|${rxcui}|${name}||N|4096|\n`;
const link = (subject: number, rela: string, object: number) =>
  `${object}||CUI|RO|${subject}||CUI|${rela}|1||RXNORM|||||4096|\n`;

export const RXNORM = {
  'RXNCONSO.RRF': [
    atom(6809, 'IN', 'metformin'),
    atom(235743, 'PIN', 'metformin hydrochloride'),
    atom(90001, 'IN', 'newgliflozin'),
    atom(90002, 'SCDC', 'first component'),
    atom(90003, 'SCDC', 'second component'),
    atom(90004, 'SCD', 'a "combination" tablet'),
    atom(90004, 'SY', 'a synonym'),
    atom(90004, 'DP', 'another source', 'MTHSPL'),
    atom(90005, 'SCD', 'a plain tablet'),
    atom(90006, 'SBD', 'a branded plain tablet'),
    atom(90007, 'BN', 'a brand of both'),
    atom(90008, 'BPCK', 'a pack'),
    atom(90009, 'SCD', 'lisinopril 7 MG Oral Tablet'),
  ].join(''),
  'RXNREL.RRF': [
    link(235743, 'form_of', 6809),
    link(90002, 'has_ingredient', 6809),
    link(6809, 'ingredient_of', 90002),
    link(90003, 'has_ingredient', 90001),
    link(90004, 'consists_of', 90002),
    link(90004, 'consists_of', 90003),
    link(90005, 'consists_of', 90002),
    link(90006, 'tradename_of', 90005),
    link(90006, 'has_ingredient', 90007),
    link(90007, 'tradename_of', 6809),
    link(90007, 'tradename_of', 90001),
    link(90008, 'contains', 90004),
  ].join(''),
  'RXNSAT.RRF': '90004|||1|AUI|90004|||NDC|RXNORM|00093111310|N|4096|\n90005|||1|AUI|1|||NDC|NDDF|11111111111|N||\n',
};

export const tsv = (...rows: readonly (readonly (string | number)[])[]): string =>
  rows.map((row) => `${row.join('\t')}\r\n`).join('');

const AGE = 'IFA 445518008 | Age at onset of clinical finding (observable entity) |';
const member = (
  id: number,
  concept: string,
  group: number,
  priority: number,
  rule: string,
  target: string,
  more: { time?: number; active?: number; refset?: string } = {},
) =>
  [
    id,
    more.time ?? 20260301,
    more.active ?? 1,
    '5991000124107',
    more.refset ?? '6011000124106',
    concept,
    group,
    priority,
    rule,
    'ADVICE',
    target,
    447561005,
    447637006,
  ] as const;

export const SNOMED_MAP = tsv(
  'id effectiveTime active moduleId refsetId referencedComponentId mapGroup mapPriority mapRule mapAdvice mapTarget correlationId mapCategoryId'.split(
    ' ',
  ),
  member(1, '900000000000100009', 1, 1, 'TRUE', 'E11.22'),
  member(2, '900000000000100009', 2, 1, 'TRUE', 'N18.9'),
  member(3, '200000009', 1, 3, 'OTHERWISE TRUE', ''),
  member(4, '200000009', 1, 1, 'IFA 248152002 | Female (finding) |', 'N97.9'),
  member(5, '200000009', 1, 2, 'IFA 248153007 | Male (finding) |', 'N46.9'),
  member(6, '300000009', 1, 1, `${AGE} >= 1.0 year AND ${AGE} < 18.0 years`, 'F90.0'),
  member(7, '300000009', 1, 2, 'OTHERWISE TRUE', 'F90.9'),
  member(8, '400000009', 1, 1, 'IFA 5375005 | Chronic left AND right heart failure (disorder) |', 'I50.82'),
  member(9, '400000009', 1, 2, 'OTHERWISE TRUE', 'I50.9'),
  member(10, '500000009', 1, 1, 'TRUE', 'W19.XXX?'),
  member(11, '600000009', 1, 1, 'TRUE', 'I10', { active: 0 }),
  member(11, '600000009', 1, 1, 'TRUE', 'I10', { time: 20200301 }),
  member(12, '700000009', 1, 1, 'TRUE', 'I10', { refset: '447562003' }),
);

export const ATHENA = {
  'CONCEPT.csv': tsv(
    'concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code valid_start_date valid_end_date invalid_reason'.split(
      ' ',
    ),
    ...[
      [1, '"Sugar" diabetes', 'Condition', 'SNOMED', 'Disorder', 'S', '44054006'],
      [2, 'metformin', 'Drug', 'RxNorm', 'Ingredient', 'S', '6809'],
      [3, 'a 5" tablet', 'Drug', 'RxNorm', 'Clinical Drug', 'S', '80001'],
      [4, 'a box', 'Drug', 'NDC', '11-digit NDC', '', '00002751001'],
      [5, 'a place', 'Geography', 'OSM', '2nd level', 'S', '1'],
    ].map((row) => [...row, 19700101, 20991231, '']),
  ),
  'CONCEPT_ANCESTOR.csv': tsv(
    ['ancestor_concept_id', 'descendant_concept_id', 'min_levels_of_separation', 'max_levels_of_separation'],
    [2, 3, 2, 2],
  ),
  'CONCEPT_RELATIONSHIP.csv': tsv(
    ['concept_id_1', 'concept_id_2', 'relationship_id', 'valid_start_date', 'valid_end_date', 'invalid_reason'],
    [4, 3, 'Maps to', 19700101, 20991231, ''],
    [4, 2, 'Maps to', 19700101, 20200101, 'D'],
  ),
};
