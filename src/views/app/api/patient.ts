// The patient page.

import type { Focus, Time } from './session.js';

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
