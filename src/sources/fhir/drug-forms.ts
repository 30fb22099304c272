// Whether a drug acts only where it is put. The lists are model-labelled.

import type { CodeableConcept, Dosage } from 'fhir/r4.js';
import { memoize } from '../../platform/memo.js';
import { listOf } from './elements.js';

const anyOf = (...words: string[]): RegExp => new RegExp(`\\b(?:${words.join('|')})\\b`, 'i');

const LOCAL = anyOf(
  '(?:intra)?nasal(?:ly)?|nose|nostrils?|nares?',
  'topical(?:ly)?|cutaneous|cream|ointment|oint|lotion|shampoo|dental paste',
  'ophth\\w*|(?:intra)?ocular|intravitreal|eyes?|otic|ears?',
  'rectal(?:ly)?|enema|suppository',
  'flonase|nasonex|nasacort|rhinocort|dymista|qnasl|beconase|omnaris|zetonna|xhance|veramyst|elocon',
  'pred forte|pred mild|maxidex|tobradex|ciprodex|anusol|entocort|uceris|ortikos|tarpeyo|eohilia',
);
/** Swallowed budesonide is made to act in the gut. Other drugs' delayed-release forms are systemic. */
const GUT_RELEASE = /\bbudesonide\b.*\b(?:cap(?:sule)?s?|tab(?:let)?s?|(?:delayed|extended).release|ec|dr|er)\b/i;
/** Oxygen and nebulised drugs reach the lungs through the nose, and a patch reaches the blood. */
const NOT_LOCAL = /\b(?:cannula|prongs|transdermal|patch|nebuli[sz]\w*|sub.cutaneous)\b/i;
/** SNOMED CT's nasal, topical, cutaneous, ophthalmic, otic and rectal routes. */
const LOCAL_ROUTES = new Set<unknown>(['46713006', '6064005', '448598008', '54485002', '10547007', '37161004']);

const namesLocalForm = memoize((text) => (LOCAL.test(text) || GUT_RELEASE.test(text)) && !NOT_LOCAL.test(text));

const says = (text: unknown): boolean => typeof text === 'string' && namesLocalForm(text);

/** For a drug's name, its form or its route. */
export function isLocalForm(concept: CodeableConcept | undefined): boolean {
  return concept != null && (says(concept.text) || listOf(concept.coding).some((coding) => says(coding?.display)));
}

export function hasLocalRoute(dosage: Pick<Dosage, 'route'> | readonly Dosage[] | undefined): boolean {
  if (dosage == null) return false;
  if (Array.isArray(dosage)) return (dosage as Dosage[]).some(hasLocalRoute);
  const { route } = dosage as Dosage;
  return (
    isLocalForm(route) || listOf(route?.coding).some((coding) => LOCAL_ROUTES.has(coding?.code) || says(coding?.code))
  );
}
