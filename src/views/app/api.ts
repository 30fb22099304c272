// The JSON of /app/api, /worklist and /demo/api, which docs/app-api.md describes. This file has only types and imports
// nothing, so that the pages can import it. Every string is plain text, and may come from a chart, unless it says
// otherwise. A `Time` is in milliseconds since the epoch; other instants are ISO 8601 strings.

export type Time = number;

// Errors

export type Problem =
  | 'app-closed'
  | 'not-built'
  | 'unknown-issuer'
  | 'wrong-state'
  | 'sign-in-failed'
  | 'session-expired'
  | 'missing-role'
  | 'not-clinician'
  | 'no-patient'
  | 'wrong-patient'
  | 'ehr-unavailable'
  | 'chart-unavailable'
  | 'invalid-input'
  | 'unauthorized'
  | 'forbidden'
  | 'not-found'
  | 'conflict'
  | 'too-large'
  | 'unsupported-media-type'
  | 'unavailable'
  | 'overloaded'
  | 'rate-limited'
  | 'failed';

/** The body of every error. */
export interface Outcome {
  readonly resourceType: 'OperationOutcome';
  readonly issue: readonly [
    {
      readonly details: { readonly coding: readonly [{ readonly code: Problem }] };
      /** A sentence that is fit to show. */
      readonly diagnostics: string;
    },
  ];
}

// Signing in

export type Role = 'coder' | 'manager' | 'reviewer' | 'privacy-officer' | 'analyst';

export interface Provider {
  readonly kind: 'smart' | 'oidc';
  /** An EHR's FHIR base URL, or an OpenID Connect issuer. */
  readonly iss: string;
  readonly name: string;
}

/** `GET /app/api/providers` */
export interface Providers {
  readonly providers: readonly Provider[];
}

/** `POST /app/api/launch` */
export interface LaunchRequest {
  /** `smart` by default. */
  readonly kind?: Provider['kind'];
  readonly iss: string;
  /** From the launch URL. Without it, the launch is standalone. */
  readonly launch?: string;
  /** False for a standalone launch that is only to sign in, with no patient. */
  readonly withPatient?: boolean;
  readonly loginHint?: string;
}

export interface Launch {
  /** Where to send the browser. */
  readonly authorizeUrl: string;
  /** To keep until the callback. */
  readonly secret: string;
}

/** `POST /app/api/callback`. All but `secret` are the callback URL's own parameters. */
export interface CallbackRequest {
  readonly secret: string;
  readonly state: string;
  readonly code?: string;
  readonly error?: string;
  readonly iss?: string;
}

export interface SignedIn {
  /** To send as `Authorization: Bearer`. */
  readonly token: string;
  readonly session: Session;
}

export interface Signer {
  readonly issuer: string;
  readonly subject: string;
  readonly name?: string;
}

/** `GET /worklist/me` */
export interface User extends Signer {
  readonly roles: readonly Role[];
  readonly clients: readonly { readonly issuer: string; readonly tenants?: readonly string[] }[];
}

/** The card that the app was opened from. */
export interface Focus {
  readonly service: string;
  /** A `Finding.key`. The chart may have changed since, so that no finding has it. */
  readonly finding?: string;
}

/** `GET /app/api/session` */
export interface Session {
  readonly provider: Provider;
  readonly user: User;
  /** Such as `Practitioner/123`. */
  readonly fhirUser?: string;
  /** Without it there is no patient page. */
  readonly patientId?: string;
  readonly encounterId?: string;
  readonly focus?: Focus;
  /** False where the EHR shows its own banner. */
  readonly needsBanner: boolean;
  /** The session ends then, or after `idleMinutes` without a request. */
  readonly endsAt: Time;
  readonly idleMinutes: number;
}

// The patient page

export interface Banner {
  readonly id: string;
  readonly name?: string;
  /** As written, and perhaps partial. */
  readonly birthDate?: string;
  /** In whole years, now or at death. */
  readonly age?: number;
  /** At birth, where the chart says: what the models read. */
  readonly sex?: 'female' | 'male';
  readonly gender?: string;
  readonly mrn?: string;
  readonly deceased: boolean;
}

export type EntryKind = 'diagnosis' | 'measurement' | 'drug' | 'procedure' | 'insurance';

export interface Concept {
  readonly kind: EntryKind;
  /** Such as `ICD10CM`, `LOINC` or `RxNorm`. */
  readonly system: string;
  readonly code: string;
  readonly title: string;
  readonly unit?: string;
}

export interface EntryDetails {
  /** The source gives no date, and the entry's time is the earliest at which it was surely there. */
  readonly undated?: boolean;
  /** The date as the source wrote it, where that is not the UTC date of the entry's time. Show this one. */
  readonly date?: string;
  /** A result that is no number. */
  readonly answer?: string;
  readonly comparator?: '<' | '<=' | '>=' | '>';
  readonly billed?: boolean;
  readonly provisional?: boolean;
  readonly resolved?: boolean;
  /** The drug is still being taken. */
  readonly ongoing?: boolean;
}

/** In columns of equal length, oldest first. Elsewhere an entry goes by its index in these. */
export interface Entries {
  /** An index into `concepts`. */
  readonly concept: readonly number[];
  readonly time: readonly Time[];
  /** In the concept's unit. */
  readonly value: readonly (number | null)[];
  /** An index into `visits`, or -1. */
  readonly visit: readonly number[];
  /** Such as `Observation/123`, for `GET /app/api/patient/resources/{source}`. */
  readonly source: readonly string[];
  /** By index, for the entries that have any. */
  readonly details: Readonly<Record<number, EntryDetails | undefined>>;
}

export interface Visit {
  /** Its source is `Encounter/{id}`. */
  readonly id: string;
  readonly setting: 'inpatient' | 'emergency' | 'outpatient';
  readonly title: string;
  readonly start: Time;
  readonly end?: Time;
  readonly state: 'planned' | 'open' | 'finished';
}

export interface LabThreshold {
  readonly value: number;
  /** Where the results that meet it lie. */
  readonly side: 'under' | 'atMost' | 'atLeast' | 'over';
  readonly label: string;
}

/** The numeric results of one test or vital sign. */
export interface LabSeries {
  readonly concept: number;
  readonly entries: readonly number[];
  /** A usual adult range, not the laboratory's own. A child has none. */
  readonly range?: { readonly low?: number; readonly high?: number };
  readonly thresholds: readonly LabThreshold[];
}

export interface Timeline {
  readonly concepts: readonly Concept[];
  readonly entries: Entries;
  /** By start. */
  readonly visits: readonly Visit[];
  readonly labs: readonly LabSeries[];
}

/** What to highlight, as indexes into the timeline's entries and visits. Both are empty for age, sex and the like. */
export interface Pointer {
  readonly entries: readonly number[];
  readonly visits: readonly number[];
}

export interface Driver extends Pointer {
  readonly text: string;
  /** In log-odds before calibration. Above 0 it raised the score. */
  readonly contribution: number;
  /** A card would cite it. */
  readonly cited: boolean;
}

export interface Indicator extends Pointer {
  readonly statement: string;
  /** The last few of its entries, in words. */
  readonly cited: readonly string[];
  /** It meets a published criterion. */
  readonly criterion: boolean;
  readonly presentOnAdmission?: boolean;
}

export interface MatchedRule {
  readonly id: string;
  readonly conditions: readonly (Pointer & { readonly text: string })[];
  /** The share of such patients who had the outcome. */
  readonly confidence: number;
  readonly approved: boolean;
  readonly interventions: readonly string[];
}

export interface Chance {
  readonly probability: number;
  /** As the card writes it, such as `12%`. */
  readonly text: string;
}

/** Why there is no probability. */
export interface Withheld {
  readonly reason:
    'incomplete-chart' | 'out-of-range' | 'beyond-lookback' | 'frequent-use' | 'not-eligible' | 'not-scored';
  readonly text: string;
}

export interface Finding {
  readonly key: string;
  readonly kind:
    | 'recurring'
    | 'new'
    | 'onset'
    | 'undiagnosed'
    | 'warning'
    | 'undocumented'
    | 'uncoded'
    | 'unsupported'
    | 'edit'
    | 'query';
  /** Its model's. */
  readonly task: string;
  /** An ICD-10-CM category or code. A warning and a physician's query have none. */
  readonly code?: string;
  readonly title: string;
  /** One sentence. */
  readonly summary: string;
  /** False for a risk that is below the cards' threshold. */
  readonly raised: boolean;
  /** A finding has either this or `withheld`. */
  readonly chance?: Chance;
  readonly withheld?: Withheld;
  /** Such as `within 1 year`. */
  readonly horizon?: string;
  /** At this age, or in the model's cohort. It comes only with `chance`. */
  readonly usual?: Chance;
  /** From what raised the score most to what lowered it most, up to eight of each. */
  readonly drivers: readonly Driver[];
  /** How many drivers were left out, and their sum. */
  readonly otherDrivers: { readonly count: number; readonly contribution: number };
  readonly indicators: readonly Indicator[];
  readonly rules: readonly MatchedRule[];
  /** The drafted query to the provider, with line breaks. */
  readonly query?: string;
  readonly suggestedCodes: readonly Code[];
  /** Advice and caveats, a sentence or two each. */
  readonly notes: readonly string[];
}

export interface Section {
  readonly service: string;
  readonly kind: 'next-visit' | 'onset' | 'warning' | 'code-audit';
  readonly title: string;
  /**
   * What to make of the findings, and of their absence. `incomplete`: something could not be assessed, so none does not
   * mean none. `not-applicable`: there is no encounter to audit, or the patient is in no warning's cohort. `silent`: the
   * site shows nothing of this service.
   */
  readonly status: 'assessed' | 'incomplete' | 'not-applicable' | 'silent';
  readonly encounterId?: string;
  /** Raised ones first. */
  readonly findings: readonly Finding[];
  /** What was not read, mapped or assessed, and whether the model is a starter. */
  readonly notes: readonly string[];
}

/** `GET /app/api/patient` */
export interface PatientPage {
  readonly at: Time;
  readonly patient: Banner;
  readonly encounterId?: string;
  readonly focus?: Focus;
  readonly sections: readonly Section[];
  readonly timeline: Timeline;
  /** The parts of the chart that are unknown, which is not the same as empty. No `kind` means the Patient itself. */
  readonly unread: readonly { readonly kind?: EntryKind | 'visit'; readonly text: string }[];
  /** The records that were read and are not on the timeline, the most frequent first. */
  readonly unmapped: readonly {
    readonly kind: EntryKind | 'visit';
    readonly reason: 'code' | 'unit' | 'value' | 'unreadable';
    readonly label: string;
    /** `system|code` */
    readonly coding?: string;
    readonly count: number;
  }[];
}

export interface RiskPoint {
  readonly time: Time;
  /** A point has either this or `withheld`. */
  readonly probability?: number;
  readonly withheld?: Withheld['reason'];
  readonly usual?: number;
}

/** `GET /app/api/patient/history`: a series for each finding that a model scored. Its last point is the present. */
export interface RiskHistory {
  readonly series: readonly { readonly key: string; readonly points: readonly RiskPoint[] }[];
}

export interface Code {
  readonly code: string;
  readonly title: string;
}

/** `GET /app/api/icd10cm` */
export interface CodeSearch {
  readonly release: string;
  /** The codes are billable on this date. */
  readonly date: string;
  /** Present when the shipped release is not the one in force on that date. */
  readonly caveat?: string;
  readonly total: number;
  readonly codes: readonly Code[];
}

// The model page

export interface CalibrationBand {
  readonly from: number;
  readonly to: number;
  readonly cases: number;
  readonly predicted: number;
  readonly observed: number;
}

/** One group of bars, each from 0 to 1, and the higher the better. */
export interface Discrimination {
  /** Such as `AUROC`. */
  readonly measure: string;
  /** The label that it is about, where there are several. */
  readonly outcome?: string;
  /** The model comes first, and its baselines follow. */
  readonly values: readonly { readonly name: string; readonly value: number }[];
}

/** One test of a model. Either list may be empty. */
export interface Validation {
  readonly cohort: string;
  readonly split: string;
  readonly rows?: number;
  /** An onset model has a series of one band for each outcome. */
  readonly calibration: readonly { readonly name: string; readonly bands: readonly CalibrationBand[] }[];
  readonly discrimination: readonly Discrimination[];
}

export interface ModelInfo {
  readonly task: string;
  readonly kind: Section['kind'];
  readonly service?: string;
  readonly version: string;
  readonly starter: boolean;
  /** Markdown, which a site may have edited. */
  readonly card?: string;
  readonly validation: readonly Validation[];
}

/** `GET /app/api/models` */
export interface Models {
  readonly models: readonly ModelInfo[];
}

/** Counts of cards. `accepted` and `overridden` are among the `shown`, by the last thing that was said of each. */
export interface Counts {
  readonly shown: number;
  readonly silent: number;
  /** Held back, since the same card had been answered before. */
  readonly suppressed: number;
  readonly accepted: number;
  readonly overridden: number;
}

export interface Tally extends Counts {
  /** The most frequent first. An override need not give one. */
  readonly reasons: readonly { readonly code: string; readonly text: string; readonly count: number }[];
}

export interface Use {
  readonly total: Tally;
  /** The UTC days that had cards, oldest first. */
  readonly days: readonly (Counts & { readonly day: string })[];
}

/** `GET /app/api/usage` */
export interface Usage {
  readonly services: readonly (Use & {
    readonly service: string;
    readonly title: string;
    readonly isSilent: boolean;
  })[];
  /** Over all of a task's versions. A rule that the present model lacks has no `text`. */
  readonly models: readonly (Use & {
    readonly task: string;
    readonly rules: readonly (Tally & { readonly id: string; readonly text?: string })[];
  })[];
}

// The worklist: see docs/worklist.md

export type WorklistKind = 'undocumented' | 'uncoded' | 'unsupported' | 'edit';
export type Decision = 'accepted' | 'rejected' | 'queried';
export type WorklistState = 'open' | Decision | 'coded' | 'withdrawn' | 'corrected';

export interface Choice<Value = string> {
  readonly value: Value;
  readonly title: string;
}

/** `GET /worklist/filters`: the values of each parameter of `GET /worklist/findings`. */
export interface WorklistFilters {
  readonly state: readonly Choice<WorklistState>[];
  readonly kind: readonly Choice<WorklistKind>[];
  readonly rule: readonly Choice[];
  readonly setting: readonly Choice[];
  /** Those that the user's findings are about. */
  readonly code: readonly Choice[];
  readonly sort: readonly Choice[];
}

export interface Evidence {
  readonly statement: string;
  readonly presentOnAdmission?: boolean;
  readonly entries: readonly { readonly text: string; readonly source?: string }[];
}

export interface WorklistRow {
  readonly id: string;
  readonly version: number;
  readonly state: WorklistState;
  readonly decision?: Decision;
  readonly client: string;
  readonly patientId: string;
  readonly encounterId: string;
  readonly encounterAt: string;
  readonly setting: 'inpatient' | 'outpatient';
  readonly kind: WorklistKind;
  readonly rule: string;
  readonly code: string;
  readonly summary: string;
  readonly priority: number;
  readonly probability?: number;
  readonly suggestedCodes: readonly string[];
  /** The encounter's assigned codes, once they are final. */
  readonly codes?: readonly string[];
  /** Its diagnoses, while the codes are not final. */
  readonly documented?: readonly string[];
  readonly modelVersion: string;
  readonly createdAt: string;
  readonly updatedAt: string;
}

/** `GET /worklist/findings` */
export interface WorklistPage {
  /** To send with each later page. */
  readonly asOf: string;
  readonly total: number;
  readonly findings: readonly WorklistRow[];
}

export interface WorklistFinding extends WorklistRow {
  readonly evidence: readonly Evidence[];
  readonly query?: string;
  readonly history: readonly {
    readonly version: number;
    readonly at: string;
    readonly action: 'raised' | 'updated' | 'reopened' | Exclude<WorklistState, 'open'>;
    /** Missing when an audit did it. */
    readonly user?: Signer;
    readonly reason?: string;
    readonly comment?: string;
  }[];
}

/** `GET /worklist/findings/{id}`, and the answer to a decision. */
export interface WorklistDetail extends WorklistFinding {
  /** Of its assigned, documented and suggested codes, where the release has them. */
  readonly titles: Readonly<Record<string, string | undefined>>;
}

/** `POST /worklist/findings/{id}/decision` */
export interface DecisionRequest {
  readonly action: 'accept' | 'reject' | 'query' | 'reopen';
  readonly version: number;
  /** Needed to reject. */
  readonly reason?: string;
  readonly comment?: string;
}

export interface Acceptance extends Readonly<Record<Decision | 'findings' | 'fixed', number>> {
  readonly key: string;
  readonly rate: number | null;
}

/** `GET /worklist/acceptance` */
export interface AcceptanceRates {
  readonly byCode: readonly Acceptance[];
  readonly byRule: readonly Acceptance[];
}

/** `GET /worklist/access-log` */
export interface AccessLog {
  readonly entries: readonly {
    readonly id: number;
    readonly at: string;
    readonly user: Signer;
    readonly action: string;
    readonly client?: string;
    readonly patientId?: string;
    readonly target?: string;
  }[];
}

export type Stratum = 'missing' | 'unsupported' | 'agreedPresent' | 'agreedAbsent' | 'unsureCoded' | 'unsureUncoded';

/** `POST /worklist/reviews` takes this with a `title`. */
export interface ReviewDesign {
  readonly codes: readonly string[];
  readonly seed?: number;
  readonly sizes?: Partial<Readonly<Record<Stratum, number>>>;
  readonly from?: string;
  readonly to?: string;
}

export interface Review {
  readonly id: string;
  readonly title: string;
  readonly createdAt: string;
  readonly closedAt?: string;
  readonly cases: number;
  readonly judged: number;
}

/** `GET /worklist/reviews` */
export interface Reviews {
  readonly reviews: readonly Review[];
}

/** `POST /worklist/reviews/{id}/cases/{case}/verdict` */
export interface Verdict {
  readonly present: boolean;
  readonly confidence: 'high' | 'low';
}

/** `GET /worklist/reviews/{id}/cases` */
export interface BlindCases {
  readonly cases: readonly {
    readonly id: string;
    readonly condition: string;
    readonly facts: readonly Evidence[];
    readonly verdict?: Verdict;
  }[];
}

/** With its 95% interval. */
export interface Estimate {
  readonly rate: number | null;
  readonly low: number;
  readonly high: number;
}

export interface ReviewResults {
  readonly encounters: number;
  readonly undecided: number;
  readonly modelRight: Readonly<
    Record<'missing' | 'unsupported' | 'agreed', Estimate & { readonly hits: number; readonly cases: number }>
  >;
  readonly miscoded: Estimate;
  readonly miscodedAndFlagged: Estimate;
}

export interface ResultsByCondition {
  readonly overall: ReviewResults;
  readonly conditions: readonly (ReviewResults & { readonly code: string; readonly name: string })[];
}

/** `GET /worklist/reviews/{id}/report` */
export interface ReviewReport {
  readonly design: ReviewDesign;
  readonly populations: readonly {
    readonly code: string;
    readonly name: string;
    readonly encounters: Readonly<Record<Stratum, number>>;
  }[];
  readonly cases: readonly {
    readonly id: string;
    readonly patientId: string;
    readonly encounterId: string;
    readonly code: string;
    readonly stratum: Stratum;
    readonly probability: number;
    readonly verdicts: readonly (Verdict & { readonly reviewer: string })[];
  }[];
  readonly allVerdicts: ResultsByCondition;
  readonly highConfidence: ResultsByCondition;
}

// The demo's front page

export interface DemoPatient extends Banner {
  /** What the chart was written to show. */
  readonly about?: string;
  /** It came from a dropped Bundle. */
  readonly dropped: boolean;
  /** The call that shows it best. */
  readonly hook: DemoHookRequest['hook'];
  /** The latest. A discharge needs one. */
  readonly encounter?: Visit;
  /** Titles, the latest first, for the EHR's own chart. */
  readonly diagnoses: readonly Code[];
  readonly drugs: readonly string[];
}

/** `GET /demo/api/ehr` */
export interface DemoEhr {
  /** The `iss` of a SMART launch. */
  readonly fhirUrl: string;
  /** The `iss` of an OpenID Connect sign-in. */
  readonly issuer: string;
  readonly patients: readonly DemoPatient[];
  /** An `id` is also a `loginHint`. */
  readonly users: readonly {
    readonly id: string;
    readonly name: string;
    readonly about: string;
    readonly roles: readonly Role[];
  }[];
  readonly maxBundleBytes: number;
}

/** The answer to `POST /demo/api/patients`, whose body is a Bundle. */
export interface DemoDrop {
  readonly patient: DemoPatient;
  readonly notes: readonly string[];
}

/** https://cds-hooks.hl7.org/#card-attributes */
export interface Card {
  readonly uuid: string;
  readonly summary: string;
  /** Markdown: paragraphs, bold, and lists that may nest, with backslash escapes and `&amp;`, `&lt;` and `&gt;`. */
  readonly detail: string;
  readonly indicator: 'info' | 'warning';
  readonly source: { readonly label: string };
  readonly suggestions?: readonly { readonly label: string; readonly uuid: string }[];
  readonly overrideReasons: readonly { readonly code?: string; readonly display?: string }[];
  readonly links?: readonly {
    readonly label: string;
    readonly url: string;
    readonly type: 'smart';
    readonly appContext: string;
  }[];
}

/** One POST to Forechart, as it was sent and answered. */
export interface Exchange {
  readonly service: string;
  readonly url: string;
  readonly request: unknown;
  readonly status: number;
  /** Cards, nothing for feedback, or an `Outcome`. */
  readonly response: { readonly cards?: readonly Card[] } | Outcome;
  readonly ms: number;
}

/** `POST /demo/api/hooks` */
export interface DemoHookRequest {
  readonly patientId: string;
  readonly hook: 'patient-view' | 'encounter-discharge';
}

export interface DemoHooks {
  readonly encounterId?: string;
  /** One for each service that answers the hook. */
  readonly exchanges: readonly Exchange[];
}

/** `POST /demo/api/feedback`. Accepting also writes the suggestions to the chart. */
export type DemoFeedbackRequest =
  | { readonly card: string; readonly outcome: 'accepted'; readonly suggestions: readonly string[] }
  | { readonly card: string; readonly outcome: 'overridden'; readonly reason?: string; readonly comment?: string };

export interface DemoFeedback {
  readonly exchange: Exchange;
  /** The resources that the chart gained. */
  readonly created: readonly { readonly resourceType: string; readonly id?: string }[];
  readonly patient: DemoPatient;
}

/** `POST /demo/api/launch` */
export interface DemoLaunchRequest {
  readonly patientId: string;
  readonly encounterId?: string;
  /** From a card's link. */
  readonly appContext?: string;
  /** `physician` by default. */
  readonly user?: string;
  /** Whether the app is to be on the other name of this machine, and so on another site than the front page. */
  readonly crossSite?: boolean;
  /** These three make the EHR stingy: with short tokens, no refresh token, or no scope for some resource types. */
  readonly tokenSeconds?: number;
  readonly refresh?: boolean;
  readonly withhold?: readonly string[];
}

export interface DemoLaunch {
  /** To open in an iframe or a tab. It works once, within five minutes. */
  readonly url: string;
}
