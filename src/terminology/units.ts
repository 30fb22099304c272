import { memoize } from '../platform/memo.js';

/** canonical = value × factor + offset. */
export interface Conversion {
  readonly factor: number;
  readonly offset: number;
}

/** What relates a substance's mass, amount and charge. */
export interface Substance {
  readonly gramsPerMole?: number;
  readonly valence?: number;
}

interface Measure {
  readonly dimension: string;
  readonly size: number;
}

const MAX_UNIT_LENGTH = 60;

/** Applied in order to lower-case text. Labs rarely send valid UCUM, and UCUM would read `K/uL` as kelvin. */
const RESPELLINGS: readonly (readonly [RegExp, string])[] = [
  [/\{[^}]*\}|[\s[\]()_°]/g, ''],
  [/μ|^mc(?=g|mol|iu)|(?<=\/)mc(?=l|g)/g, 'u'],
  [/(?:calc|feu|cr|cre|crt|crea|creat|creatinine)$/, ''],
  [/^(ml\/(?:min|s))(?:\/(?:1\.73.*)?)$/, '$1'],
  [/^%.+/, '%'],
  [/^[x×]?10(?:\*\*?|\^|e)?(3|6|9|12)(?:cells)?(?=\/)/, '10*$1'],
  [/^(?:k|thou|thous|thousand|1000)(?=\/)/, '10*3'],
  [/^(?:m|mil|mill|million)(?=\/(?:ul|mm3|cumm|cmm)$)/, '10*6'],
  [/^(?:#|1|cells|beats|breaths)(?=\/)/, ''],
  [/^([mku]?)(?:iu|units?|intunits?)(?=\/)/, '$1u'],
  [/(?<=^|\/)gm(?=\/|$)/g, 'g'],
  [/\/(?:mm3|cumm|cmm)$/, '/ul'],
  [/\/minute$/, '/min'],
  [/\/(?:hr|hour)$/, '/h'],
  [/^(mosm)(?:ol)?\/kg(?:h2o)?$/, '$1/kg'],
];

const SYNONYMS = new Map(
  Object.entries({
    '': ['1', 'ratio', 'unit', 'units', 'ph', 'inr', 'score'],
    '%': ['percent'],
    '/min': ['bpm'],
    s: ['sec', 'secs', 'second', 'seconds'],
    cel: ['c', 'degc', 'celsius'],
    degf: ['f', 'fahrenheit'],
    lbav: ['lb', 'lbs', 'pounds'],
    ozav: ['oz'],
    ini: ['in', 'inch', 'inches'],
    'kg/m2': ['kg/m^2'],
    mmhg: ['torr'],
    fl: ['um3'],
  }).flatMap(([unit, spellings]) => spellings.map((spelling) => [spelling, unit] as const)),
);

const PREFIXES = { k: 1e3, '': 1, d: 1e-1, c: 1e-2, m: 1e-3, u: 1e-6, n: 1e-9, p: 1e-12, f: 1e-15 };

const MEASURES = new Map<string, Measure>([
  ...['g', 'mol', 'eq', 'osm', 'u', 'l', 'm', 's'].flatMap((dimension) =>
    Object.entries(PREFIXES).map(([prefix, size]) => [prefix + dimension, { dimension, size }] as const),
  ),
  ...[3, 6, 9, 12].map((power) => [`10*${power}`, { dimension: 'count', size: 10 ** power }] as const),
  ['', { dimension: 'count', size: 1 }],
  ['min', { dimension: 's', size: 60 }],
  ['h', { dimension: 's', size: 3600 }],
  ['ukat', { dimension: 'u', size: 60 }],
  ['lbav', { dimension: 'g', size: 453.59237 }],
  ['ozav', { dimension: 'g', size: 28.349523125 }],
  ['ini', { dimension: 'm', size: 0.0254 }],
  ['mmhg', { dimension: 'pa', size: 133.322 }],
  ['kpa', { dimension: 'pa', size: 1000 }],
]);

/** One spelling for each unit; the empty string for none. */
export const unitKey = memoize((unit: string): string => {
  if (unit.length > MAX_UNIT_LENGTH) return unit;
  // NFKC turns superscripts into digits, and the micro sign into the Greek letter.
  const plain = unit.replace('º', '').normalize('NFKC').toLowerCase();
  const key = RESPELLINGS.reduce((text, [pattern, spelling]) => text.replace(pattern, spelling), plain);
  return SYNONYMS.get(key) ?? key;
});

/** How to turn a value in one unit into another, both given as keys. Undefined if they measure different things. */
export function findConversion(from: string, to: string, substance: Substance): Conversion | undefined {
  if (from === to) return { factor: 1, offset: 0 };
  const [fromTop = '', fromBottom = '', ...more] = from.split('/');
  const [toTop = '', toBottom = ''] = to.split('/');
  // Only the numerator is the substance: below the line is a volume, or the creatinine of a urine ratio.
  const factor = sizeRatio(fromTop, toTop, substance) / sizeRatio(fromBottom, toBottom, {});
  return more.length > 0 || to === '' || Number.isNaN(factor) ? undefined : { factor, offset: 0 };
}

function sizeRatio(from: string, to: string, { gramsPerMole = NaN, valence = NaN }: Substance): number {
  const [a, b] = [MEASURES.get(from), MEASURES.get(to)];
  if (!a || !b) return NaN;
  if (a.dimension === b.dimension) return a.size / b.size;
  const moles = ({ dimension, size }: Measure): number =>
    size / (dimension === 'mol' ? 1 : dimension === 'g' ? gramsPerMole : dimension === 'eq' ? valence : NaN);
  return moles(a) / moles(b);
}
