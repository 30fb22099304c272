import type { Generated } from 'kysely';
import type { FindingKind } from './audit-record.js';
import type { Closure, Decision, FindingState, HistoryAction } from './finding-states.js';
import type { Stratum } from '../evaluation/review-design.js';

/** Times are ISO 8601 instants in UTC. `client` is the JWT's issuer and tenant, or empty without authentication. */
export interface Tables {
  cards: {
    uuid: string;
    created_at: string;
    client: string;
    service: string;
    hook_instance: string;
    patient_id: string;
    encounter_id: string | null;
    user_id: string;
    model_version: string;
    /** `silent` and `suppressed` cards were made and not sent. */
    delivery: 'shown' | 'silent' | 'suppressed';
    /** Equal for cards that say the same to the same client about the same patient. */
    fingerprint: string;
    /** JSON: each code with its probability. */
    findings: string;
    /** JSON: each suggestion's uuid, with its label. */
    suggestions: string;
    /** JSON: the finding and the encounter that its link opens. Null for a card with no link. */
    focus?: string | null;
  };
  /** Sums of `cards` and `feedback`. An empty `task` or `rule` stands for all of them. */
  card_counts: {
    /** A hash of the other columns, but for `count`. */
    id: string;
    client: string;
    service: string;
    /** The date of the cards, in UTC. */
    day: string;
    task: string;
    rule: string;
    measure: Tables['cards']['delivery'] | Tables['feedback']['outcome'];
    reason: string;
    count: number;
  };
  /** How many of a model's calls had each bin of each measure. */
  drift_counts: {
    /** A hash of the other columns, but for `count`. */
    id: string;
    client: string;
    task: string;
    version: string;
    /** In UTC. */
    day: string;
    measure: string;
    bin: string;
    count: number;
  };
  sessions: {
    /** A hash of the secret that the browser holds. */
    id: string;
    /** Encrypted with a key that comes from that secret. */
    sealed: string;
    version: number;
    expires_at: string;
    /** Until when one process is refreshing its tokens. Empty if none is. */
    leased_until: string;
  };
  spent_states: { state: string; expires_at: string };
  server_keys: { name: string; value: string };
  feedback: {
    card: string;
    client: string;
    service: string;
    outcome: 'accepted' | 'overridden';
    outcome_at: string;
    /** JSON: the uuids of the accepted suggestions. */
    suggestions: string;
    reason: string;
    comment: string;
  };
  /** The cards that stay away, by fingerprint. An empty `user_id` stands for everyone. */
  overrides: { fingerprint: string; user_id: string };
  used_tokens: { issuer: string; jti: string; expires_at: string };
  encounters: {
    /** A hash of the client's, the patient's and the encounter's ids. */
    id: string;
    client: string;
    patient_id: string;
    encounter_id: string;
    encounter_at: string;
    /** JSON: the assigned codes, once they are final. */
    codes: string | null;
    /** A hash of the last audit, which tells a repeat. */
    digest: string;
  };
  /** Narrow, so that a list is quick to filter and count. */
  findings: {
    /** A hash of `encounter` and `key`. */
    id: string;
    encounter: string;
    key: string;
    client: string;
    encounter_at: string;
    setting: 'inpatient' | 'outpatient';
    kind: FindingKind;
    rule: string;
    code: string;
    priority: number;
    /** The closure, else the decision, else `open`. */
    state: FindingState;
    closure: Closure | null;
    decision: Decision | null;
    /** Rises by one with each row of `finding_history`. */
    version: number;
    created_at: string;
    updated_at: string;
    /** A hash of all that the audit said of it. */
    digest: string;
  };
  /** `details` is JSON: the finding as it was last raised, with the model's version. */
  finding_details: { id: string; details: string };
  finding_history: {
    finding: string;
    version: number;
    at: string;
    action: HistoryAction;
    kind: FindingKind;
    rule: string;
    /** 1 for a decision that no coder has since replaced for this kind of the finding, else 0. */
    stands: number;
    user_issuer: string | null;
    user_subject: string | null;
    user_name: string | null;
    reason: string | null;
    comment: string | null;
    /** JSON: the finding as the coder saw it. */
    details: string | null;
  };
  /** `facts` is JSON. */
  comparisons: { encounter: string; code: string; name: string; stratum: Stratum; probability: number; facts: string };
  access_log: {
    id: Generated<number>;
    at: string;
    user_issuer: string;
    user_subject: string;
    user_name: string | null;
    action: string;
    client: string | null;
    patient_id: string | null;
    /** The id of a finding or a review, or a resource's reference. */
    target: string | null;
  };
  reviews: {
    id: string;
    /** Only this issuer's users see it. */
    user_issuer: string;
    created_by: string;
    created_at: string;
    closed_at: string | null;
    title: string;
    /** JSON: the seed, the sizes and the dates that it was drawn with. */
    design: string;
    /** JSON: how many encounters each condition had in each stratum. */
    population: string;
  };
  /** Copies, which a later audit does not change. */
  review_cases: {
    id: string;
    review: string;
    position: number;
    client: string;
    patient_id: string;
    encounter_id: string;
    code: string;
    name: string;
    stratum: Stratum;
    probability: number;
    facts: string;
  };
  /** `present` is 1 or 0. */
  verdicts: { review_case: string; user_subject: string; at: string; present: number; confidence: 'high' | 'low' };
}
