/** Told how far a stage of training has come. */
export type Progress = (stage: string, done: number, total: number) => void;
