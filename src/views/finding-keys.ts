/** The names by which a card and the patient page know one finding. They stay the same while the chart changes. */
export const FINDING_KEYS = {
  likely: (code: string): string => `likely:${code}`,
  onset: (task: string, code: string): string => `onset:${task}:${code}`,
  undiagnosed: (code: string): string => `undiagnosed:${code}`,
  warning: (task: string): string => `warning:${task}`,
  audit: (key: string): string => `audit:${key}`,
} as const;
