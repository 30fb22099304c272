import type { StandardCode } from './code-systems.js';
import { loadLabTests } from './measurements.js';

export interface Answer {
  readonly code: string;
  readonly answer: string;
}

const SMOKING = 'LOINC/72166-2';
const ALCOHOL = 'LOINC/11331-6';

/** The habits' tokens, with their names. */
export const HABITS: ReadonlyMap<string, string> = new Map([
  [SMOKING, 'Smoking'],
  [ALCOHOL, 'Alcohol use'],
]);

const HABIT_OF_CODE = new Map([
  ['72166-2', SMOKING],
  ['11367-0', SMOKING],
  ['11331-6', ALCOHOL],
]);

// The numbers are SNOMED CT ids. An answer such as "unknown if ever smoked" fits none of these.
const HABIT_ANSWERS: readonly (readonly [string, RegExp])[] = [
  ['never', /^(?:266919005|never\b.*|lifetime non.*)$/],
  ['former', /^(?:8517006|82581004|(?:former|ex|quit)\b.*)$/],
  ['none', /^(?:8392000|105542008|no|none|false|(?:current )?non.?(?:smoker|drinker).*)$/],
  [
    'current',
    /^(?:449868002|428041000124106|77176002|428071000124103|428061000124105|219006|yes|true|(?:current|heavy|light|smokes|smoker|drinks)\b.*)$/,
  ],
];

const TEST_ANSWERS: readonly (readonly [string, RegExp])[] = [
  ['negative', /^(?:260385009|260415000|2667000|neg|negative|not detected|non.?reactive|absent|false)$/],
  ['positive', /^(?:10828004|260373001|52101004|pos|positive|detected|reactive|present|true|[1-4]\+|\+{1,4})$/],
  ['trace', /^(?:260405006|tr|trace)$/],
  ['normal', /^(?:17621005|normal)$/],
  ['abnormal', /^(?:263654008|abnormal)$/],
];

const MAX_ANSWER_LENGTH = 80;

/** A categorical result needs no unit, so any LOINC code will do. */
export function resolveAnswer(codings: readonly StandardCode[], answers: readonly string[]): Answer | undefined {
  const loinc = codings.find(({ vocabulary }) => vocabulary === 'LOINC')?.code.trim();
  if (loinc === undefined || !/^\d{1,7}-\d$/.test(loinc)) return undefined;
  const habit = HABIT_OF_CODE.get(loinc);
  for (const text of answers) {
    const plain = text
      .slice(0, MAX_ANSWER_LENGTH)
      .toLowerCase()
      .replace(/ \(.*|\.$/, '')
      .trim();
    const answer = (habit ? HABIT_ANSWERS : TEST_ANSWERS).find(([, pattern]) => pattern.test(plain))?.[0];
    if (answer) return { code: habit ?? loadLabTests().get(loinc)?.token ?? `LOINC/${loinc}`, answer };
  }
  return undefined;
}
