// Which of a score's drivers a clinician would take as a reason.

import type { Driver } from '../../scoring/model.js';
import { notInHospital } from '../../timeline/hospital.js';
import type { Visit } from '../../timeline/timeline.js';
import { strongestDrivers } from '../finding.js';

const DRIVERS_SHOWN = 2;
/** What raises the odds by less than half is seldom more than an accident of the cohort. */
const MIN_CONTRIBUTION = Math.log(1.5);

/** A category of health status holds unrelated things, such as dialysis and a wheelchair. */
const isStatus = ({ subject }: Driver): boolean => subject.includes('ICD10CM/Z');

export interface Setting {
  readonly at: number;
  readonly visits: readonly Visit[];
  /** The model knows only what people take at home. On a ward, insulin or folic acid means something else. */
  readonly knowsOnlyHomeDrugs: boolean;
}

export function evidenceFor(
  code: string,
  drivers: readonly Driver[],
  { at, visits, knowsOnlyHomeDrugs }: Setting,
): Driver[] {
  const isWardDrug = ({ events }: Driver): boolean =>
    knowsOnlyHomeDrugs && events[0]?.kind === 'drug' && notInHospital(events, visits, at).length === 0;
  const isTelling = (driver: Driver): boolean =>
    driver.subject === `ICD10CM/${code}` ||
    (driver.contribution >= MIN_CONTRIBUTION && !isStatus(driver) && !isWardDrug(driver));
  return strongestDrivers(drivers.filter(isTelling), DRIVERS_SHOWN);
}
