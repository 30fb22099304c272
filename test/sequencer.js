import Sequencer from '@jest/test-sequencer';

/** Longest first. Jest goes by size until it has timed the files, which leaves one core idle at the end of a fresh run. */
const SLOW = /\/(records|starters|install|guide|docker|third-party|postgres|sqlite|train|networks|planted)\.test\.ts$/;

export default class SlowFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => SLOW.test(b.path) - SLOW.test(a.path));
  }
}
