import type { Coverage } from 'fhir/r4.js';
import { codingsOf, labelOf, listOf } from './elements.js';
import type { Reading } from './reading.js';

/** The Source of Payment Typology, which US Core binds `Coverage.type` to. A code's first digit is its kind. */
const TYPOLOGY = new Set(['https://nahdo.org/sopt', 'urn:oid:2.16.840.1.113883.3.221.5']);

const PAYERS = [
  { token: 'Insurance/Public', typology: '1234', words: /medicare|medicaid|tricare|veterans|\b(?:chip|publicpol)\b/i },
  { token: 'Insurance/None', typology: '8', words: /self.?pay|uninsured|no.insurance|^pay$/i },
  { token: 'Insurance/Private', typology: '567', words: /private|commercial|\b(?:hmo|ppo|pos|ehcpol|hip)\b/i },
];

export function readCoverage(reading: Reading, coverage: Coverage, id: string): void {
  const stamp = reading.stamp('insurance', coverage, id, { happened: reading.dates.first(coverage.period?.start) });
  const codings = codingsOf(coverage.type);
  const digit = codings.find(({ system }) => TYPOLOGY.has(system ?? ''))?.code?.[0];
  const names = [
    coverage.type?.text,
    ...codings.flatMap(({ code, display }) => [code, display]),
    ...listOf(coverage.payor).map(({ display }) => display),
  ];
  const payer =
    PAYERS.find(({ typology }) => digit !== undefined && typology.includes(digit)) ??
    PAYERS.find(({ words }) => names.some((name) => typeof name === 'string' && words.test(name)));
  if (payer) reading.emit(stamp, payer.token);
  else reading.omit(stamp, 'code', labelOf(coverage.type));
}
