import { HOUR_MS } from '../../platform/time.js';
import type { Dependencies } from '../dependencies.js';

/** Deletes what is past the config's `retentionDays`, now and every hour. The function returned stops it. */
export function watchRetention({ config, store, clock, logger }: Dependencies): () => Promise<void> {
  const stopped = new AbortController();
  async function sweep(): Promise<void> {
    try {
      const deleted = await store.expire(config.retentionDays, clock(), stopped.signal);
      if (Object.values(deleted).some((count) => count > 0))
        logger.info({ deleted }, 'Deleted what was past its retention');
    } catch (error) {
      const { name, code } = error as NodeJS.ErrnoException;
      logger.error({ name, code }, 'What is past its retention could not be deleted');
    }
  }
  let working = sweep();
  const timer = setInterval(() => void (working = working.then(sweep)), HOUR_MS).unref();
  return () => {
    clearInterval(timer);
    stopped.abort();
    return working;
  };
}
