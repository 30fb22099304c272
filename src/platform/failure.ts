// An error on its way from another thread or machine, which keeps neither its class nor its code.

import { type ErrorCode, ForechartError } from './errors.js';

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
}

/** Where an error was thrown, without its message, any line of which may quote data. */
export function framesOf({ message = '', stack = '' }: Partial<Error>): string[] {
  const start = stack.indexOf(message);
  return start < 0 ? [] : (stack.slice(start + message.length).match(/(?<=^ {4})at .*/gm) ?? []);
}

/** Only our own messages and the system's are sure to quote no data. Of any other, just where it was thrown is told. */
export function failureOf(error: unknown): Failure {
  if (error instanceof ForechartError) return { code: error.code, message: error.message };
  const { name, message = '', syscall } = error as Partial<NodeJS.ErrnoException>;
  if (syscall) return { code: 'unavailable', message };
  const [frame = ''] = framesOf(error as Error);
  return { code: 'unavailable', message: `An unexpected ${name} ${frame}` };
}

export function orThrow<T extends object>(answer: T | { failure: Failure }): T {
  if ('failure' in answer) throw new ForechartError(answer.failure.code, answer.failure.message);
  return answer;
}
