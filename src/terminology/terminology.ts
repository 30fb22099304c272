import { memoize } from '../platform/memo.js';
import { type Answer, HABITS, resolveAnswer } from './answers.js';
import { type Coding, loadCodeSystems, type StandardCode } from './code-systems.js';
import { type Diagnosis, loadIcd9Rows, loadSnomedMap, resolveDiagnosis } from './diagnoses.js';
import { ingredientsByCode, ingredientsByName, loadDrugs } from './drugs.js';
import { type Icd10cm, icd10cm, icd10cmTitle, loadIcd10cmRows } from './icd10cm.js';
import { memoizeForReleases, useImportedReleases } from './icd10cm-releases.js';
import { lookupIn, type OpenFile, readSources, type Source } from './imported.js';
import { displayUnit, loadLabTests, type Measurement, type Quantity, resolveMeasurement } from './measurements.js';
import { resolveProcedure } from './procedures.js';
import { loadProducts } from './products.js';
import { type CodeMapping, loadSiteMaps } from './site-maps.js';
import { applyRules, type Subject } from './snomed-rules.js';

export { VOCABULARIES } from './code-systems.js';
export type { TabularNotes } from './icd10cm-releases.js';
export type { CodeMapping, Coding, Diagnosis, Icd10cm, Measurement, Quantity, Subject };

/** A concept of OMOP's vocabulary. */
export interface Concept {
  readonly vocabulary: string;
  readonly code: string;
  readonly name: string;
}

export interface SiteTerminology {
  /** A local system's URI, and the vocabulary that it really is. `name` means that its codes are drug names. */
  codeSystems?: Record<string, string>;
  maps?: readonly CodeMapping[];
  /** What `useImported` returned. */
  imported?: readonly Source[];
}

/** Turns a concept's codings into tokens. A `system` may be a FHIR URI, an OID or one of `VOCABULARIES`. */
export interface Terminology {
  /**
   * From the first of these that is there: ICD-10-CM, the site's map, WHO ICD-10, ICD-9-CM, SNOMED CT. `subject` decides
   * the rules on sex and age in NLM's map.
   */
  diagnosis(codings: readonly Coding[], subject?: Subject): Diagnosis | undefined;
  /** One token for equivalent LOINC codes, and the value in its canonical unit. A missing unit is never guessed. */
  measurement(codings: readonly Coding[], quantity?: Quantity): Measurement;
  /** A test's token, and the first of `answers` (codes or words) that is a known categorical result. */
  answer(codings: readonly Coding[], answers: readonly string[]): Answer | undefined;
  /** Ingredient tokens, none if unmapped: from an ingredient's code, else the site's map, a product's code or names. */
  drug(codings: readonly Coding[], texts?: readonly string[]): readonly string[];
  procedure(codings: readonly Coding[]): string | undefined;
  /** An ICD-10-CM title, a test's short name or an ingredient's name. */
  title(token: string): string | undefined;
  /** A test's canonical unit, for display. */
  unit(token: string): string | undefined;
  /** By its `concept_id`, from an imported Athena download. */
  concept(id: string): Concept | undefined;
  readonly icd10cm: Icd10cm;
}

/** Reads imported terminology, or none, and puts its ICD-10-CM releases in force on this thread. */
export function useImported(opened: OpenFile | undefined): readonly Source[] {
  const sources = opened ? readSources(opened) : [];
  useImportedReleases(sources);
  return sources;
}

/**
 * The shipped tables, read once a process, with a site's own systems and maps over them.
 * @throws `invalid-config`, naming the row, if a target is no known vocabulary or no ICD-10-CM code.
 */
export function loadTerminology(site: SiteTerminology = {}): Terminology {
  // Read now, so that neither the wait nor a damaged install falls on the first hook.
  for (const load of [loadIcd10cmRows, loadIcd9Rows, loadSnomedMap, loadLabTests, loadDrugs]) load();
  const vocabularyOf = loadCodeSystems(site.codeSystems);
  const targetsOf = loadSiteMaps(site.maps ?? [], vocabularyOf);
  const { imported = [] } = site;
  const products = loadProducts(imported);
  const [snomedRules, concepts] = [lookupIn(imported, 'rules', 'snomed-map'), lookupIn(imported, 'concepts', 'athena')];

  function standardCodes(codings: readonly Coding[]): Record<'native' | 'siteMapped', StandardCode[]> {
    const native: StandardCode[] = [];
    const siteMapped: StandardCode[] = [];
    for (const { system = '', code } of codings) {
      if (!code) continue;
      const vocabulary = vocabularyOf(system);
      if (vocabulary) native.push({ vocabulary, code });
      const targets = targetsOf(system, code);
      if (targets) siteMapped.push(...targets);
    }
    return { native, siteMapped };
  }

  /** A class's name holds other drugs' names: quetiapine's is "Atypical Dopamine-Serotonin Antagonists". */
  function drugDisplays(codings: readonly Coding[]): string[] {
    return codings.filter(({ system = '' }) => vocabularyOf(system) !== 'DrugClass').map(({ display = '' }) => display);
  }

  return {
    diagnosis(codings, subject) {
      const { native, siteMapped } = standardCodes(codings);
      if (imported.length === 0) return resolveDiagnosis(native, siteMapped);
      return resolveDiagnosis(native, siteMapped, (id) => applyRules(snomedRules(id) ?? [], subject));
    },
    measurement(codings, quantity) {
      const { native, siteMapped } = standardCodes(codings);
      return resolveMeasurement(native.concat(siteMapped), quantity);
    },
    answer(codings, answers) {
      const { native, siteMapped } = standardCodes(codings);
      return resolveAnswer(native.concat(siteMapped), answers);
    },
    drug(codings, texts = []) {
      const { native, siteMapped } = standardCodes(codings);
      return (
        ingredientsByCode(native) ??
        ingredientsByCode(siteMapped) ??
        products.ingredients(siteMapped) ??
        ingredientsByName(siteMapped) ??
        products.ingredients(native) ??
        ingredientsByName(native, [...drugDisplays(codings), ...texts]) ??
        []
      );
    },
    procedure(codings) {
      const { native, siteMapped } = standardCodes(codings);
      return resolveProcedure(siteMapped) ?? resolveProcedure(native);
    },
    title: memoizeForReleases(
      (token) => title(token) ?? (token.startsWith('RxNorm/') ? products.name(token.slice(7)) : undefined),
    ),
    unit: memoize(unit),
    concept(id) {
      const [vocabulary, code = '', name = ''] = concepts(id) ?? [];
      return vocabulary === undefined ? undefined : { vocabulary, code, name };
    },
    icd10cm,
  };
}

/** The same, but a result of one of these tests, each as `SYSTEM/CODE`, is taken as it is if nothing maps it. */
export function withLocalTests(terminology: Terminology, tests: readonly string[]): Terminology {
  if (tests.length === 0) return terminology;
  const tokens = new Set(tests);
  return {
    ...terminology,
    measurement(codings, quantity) {
      const mapped = terminology.measurement(codings, quantity);
      const own = codings.map(({ system, code }) => `${system}/${code}`).find((token) => tokens.has(token));
      return own === undefined || 'code' in mapped ? mapped : { code: own, value: quantity?.value };
    },
  };
}

function title(token: string): string | undefined {
  const [prefix, code = ''] = token.split('/');
  if (prefix === 'ICD10CM') return icd10cmTitle(code);
  if (prefix === 'LOINC') return loadLabTests().get(code)?.name ?? HABITS.get(token);
  return prefix === 'RxNorm' ? loadDrugs().ingredients.get(code)?.name : undefined;
}

function unit(token: string): string | undefined {
  const [prefix, code = ''] = token.split('/');
  const test = prefix === 'LOINC' ? loadLabTests().get(code) : undefined;
  return test && displayUnit(test);
}
