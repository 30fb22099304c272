// Conditions that share one code. Each rule says which codes the encounter should have in place of those that it has.
import { SHIPPED } from '../../terminology/icd10cm-releases.js';
import { CATEGORY_LENGTH } from '../../terminology/icd10cm.js';
import type { CodeIndex } from './code-index.js';
import { listCodes, makeEdit, type Certainty, type Edit } from './edit.js';
import { loadRuleTable } from './rule-table.js';

/** Before FY2017 a provider had to link heart disease to hypertension. */
const HEART_LINK_PRESUMED_FROM = '2016-10-01';

const STATES_HEART_FAILURE = ['I11.0', 'I13.0', 'I13.2'];
const STATES_KIDNEY_FAILURE = ['I12.0', 'I13.11', 'I13.2'];
const STAGE_5_OR_ESRD = ['N18.5', 'N18.6'];
const ESRD = 'N18.6';
const UNSTAGED = ['N18', 'N18.9'];

const UNLESS_UNRELATED = 'The link is presumed unless the provider documents that the conditions are unrelated';

interface HypertensiveDisease {
  readonly heart: boolean;
  readonly heartFailure: boolean;
  readonly kidney: boolean;
  readonly kidneyFailure: boolean;
}

export function combinationEdits(index: CodeIndex, date: string): Edit[] {
  return [hypertension(index, date), diabetes(index), kidneyStage(index)].filter((edit) => edit !== undefined);
}

function hasAny(codes: readonly string[], wanted: readonly string[]): boolean {
  return codes.some((code) => wanted.includes(code));
}

function hypertensionCode({ heart, heartFailure, kidney, kidneyFailure }: HypertensiveDisease): string {
  if (!kidney) return heartFailure ? 'I11.0' : 'I11.9';
  if (!heart) return kidneyFailure ? 'I12.0' : 'I12.9';
  if (heartFailure) return kidneyFailure ? 'I13.2' : 'I13.0';
  return kidneyFailure ? 'I13.11' : 'I13.10';
}

function describe({ heart, heartFailure, kidney, kidneyFailure }: HypertensiveDisease): string {
  const ofHeart = heartFailure ? 'heart failure' : 'heart disease';
  const ofKidney = kidneyFailure ? 'stage 5 CKD or ESRD' : 'CKD';
  return [...(heart ? [ofHeart] : []), ...(kidney ? [ofKidney] : [])].join(' and ');
}

function hypertension(index: CodeIndex, date: string): Edit | undefined {
  const { groups } = loadRuleTable();
  const combined = ['I11', 'I12', 'I13'].flatMap((category) => index.inCategory(category));
  const coded = [...index.inCategory('I10'), ...combined];
  if (coded.length === 0) return undefined;
  const isOtherHypertension = index.inCategory('I15').length + index.matching(groups.pregnancy).length > 0;
  if (combined.length === 0 && isOtherHypertension) return undefined;

  const statesHeart = combined.some((code) => !code.startsWith('I12'));
  const statesKidney = combined.some((code) => !code.startsWith('I11'));
  const linksHeart = statesHeart || date >= HEART_LINK_PRESUMED_FROM;
  const hasStatedCause = index.matching(groups.heartFailureOfStatedCause).length > 0;
  const failures = linksHeart && !hasStatedCause ? index.matching(groups.heartFailure) : [];
  const hearts = linksHeart ? [...failures, ...index.matching(groups.otherHeartDisease)] : [];
  const kidneys = index.inCategory('N18');
  const stages = kidneys.filter((code) => !UNSTAGED.includes(code));
  const disease: HypertensiveDisease = {
    heart: statesHeart || hearts.length > 0,
    heartFailure: failures.length > 0 || hasAny(combined, STATES_HEART_FAILURE),
    kidney: statesKidney || kidneys.length > 0,
    kidneyFailure: stages.length > 0 ? hasAny(stages, STAGE_5_OR_ESRD) : hasAny(combined, STATES_KIDNEY_FAILURE),
  };
  if (!disease.heart && !disease.kidney) return undefined;

  const target = hypertensionCode(disease);
  const wrong = coded.filter((code) => code !== target);
  const absorbed = date >= SHIPPED.from ? index.matching(groups.heartDiseaseWithoutOwnCode) : [];
  const remove = [...wrong, ...absorbed];
  if (remove.length === 0) return undefined;

  const presumesFailure = disease.heartFailure && !hasAny(combined, STATES_HEART_FAILURE);
  const presumesKidney = disease.kidney && !statesKidney;
  const presumesLink = presumesFailure || presumesKidney || disease.heart !== statesHeart || absorbed.length > 0;
  const otherCauses = [
    ...(presumesFailure ? index.matching(groups.otherCauseOfHeartFailure) : []),
    ...(presumesKidney ? index.matching(groups.otherCauseOfCkd) : []),
  ];
  const presumed: Certainty = otherCauses.length > 0 ? 'review' : 'likely';
  const add = coded.includes(target) ? [] : [target];
  const action = add.length > 0 ? `is coded ${target}, not` : `is coded ${target}, without`;
  return makeEdit('hypertension', {
    rule: 'combination',
    codes: [...new Set([...remove, ...coded, ...hearts, ...kidneys])],
    summary: `Hypertension with ${describe(disease)} ${action} ${listCodes(remove)}`,
    explanation:
      'Hypertension with heart disease is I11, with chronic kidney disease I12, and with both I13 alone. The last ' +
      'characters follow the heart failure and the stage, and the I50 and N18 codes stay (Official Guidelines ' +
      `I.C.9.a).${absorbed.length > 0 ? ' I51.5 and I51.7 take no code of their own.' : ''} ${UNLESS_UNRELATED}. ` +
      `Secondary hypertension is I15, and hypertension in pregnancy begins with O10.${pointsElsewhere(otherCauses)}`,
    add,
    remove,
    certainty: presumesLink ? presumed : 'certain',
  });
}

function pointsElsewhere(otherCauses: readonly string[]): string {
  return otherCauses.length > 0 ? ` See whether the record gives ${listCodes(otherCauses)} as the cause.` : '';
}

function diabetes(index: CodeIndex): Edit | undefined {
  const { groups } = loadRuleTable();
  const coded = index.matching(groups.diabetes);
  const type = coded[0]?.slice(0, CATEGORY_LENGTH);
  // Two types of diabetes are an Excludes1 conflict, which has to be settled first.
  if (!type || !coded.every((code) => code.startsWith(type))) return undefined;

  const remove = coded.filter((code) => code === type || code === `${type}.9`);
  const complications = coded.filter((code) => !remove.includes(code));
  const kidneys = index.inCategory('N18');
  const target = `${type}.22`;

  if (kidneys.length > 0 && !coded.includes(target)) {
    const otherCauses = index.matching(groups.otherCauseOfCkd);
    const renal = complications.filter((code) => code.startsWith(`${type}.2`));
    return makeEdit('diabetes', {
      rule: 'combination',
      codes: [...remove, ...complications, ...kidneys],
      summary: `Diabetes with CKD is coded ${target}${remove.length > 0 ? `, not ${listCodes(remove)}` : ''}`,
      explanation:
        `The Alphabetic Index links diabetes to chronic kidney disease by "with", which gives ${target} beside the N18 ` +
        `code (Official Guidelines I.A.15, I.C.4.a). ${UNLESS_UNRELATED}.${pointsElsewhere(otherCauses)}` +
        (renal.length > 0 ? ` See whether ${listCodes(renal)} is still needed.` : ''),
      add: [target],
      remove,
      certainty: otherCauses.length + renal.length > 0 ? 'review' : 'likely',
    });
  }

  if (remove.length === 0 || complications.length === 0) return undefined;
  return makeEdit('diabetes', {
    rule: 'combination',
    codes: [...remove, ...complications],
    summary: `${listCodes(remove)} names no complication of diabetes, but is coded beside ${listCodes(complications)}`,
    explanation:
      'Each diabetes code combines the type with a complication (Official Guidelines I.C.4.a), so the code for diabetes ' +
      'without complications contradicts the others. It stays only if the record does not support them.',
    remove,
    certainty: 'likely',
  });
}

function kidneyStage(index: CodeIndex): Edit | undefined {
  const coded = index.inCategory('N18');
  const hasEsrd = coded.includes(ESRD);
  const kept = hasEsrd ? [ESRD] : coded.filter((code) => !UNSTAGED.includes(code));
  const remove = coded.filter((code) => !kept.includes(code));
  if (kept.length === 0 || remove.length === 0) return undefined;
  return makeEdit('ckd-stage', {
    rule: 'combination',
    codes: [...remove, ...kept],
    summary: `${hasEsrd ? 'CKD with ESRD' : 'CKD of a known stage'} is coded ${listCodes(kept)}, without ${listCodes(remove)}`,
    explanation: hasEsrd
      ? 'If both a stage of CKD and ESRD are documented, assign code N18.6 only (Official Guidelines I.C.14.a.1).'
      : 'CKD is coded by its stage (Official Guidelines I.C.14.a.1). The unspecified code is for a record that gives ' +
        'none (I.A.9.b).',
    remove,
    certainty: 'certain',
  });
}
