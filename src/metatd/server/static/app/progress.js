// How much is left to do in a batch. A queue is a batch's status for one code.

// Spot checks are rows to review too, though they have a code.
export const rowsToReview = ({ counts, checks, waiting }) => (waiting ? 0 : counts.open + counts.half_done + checks);
export const rowsUndecided = ({ counts }) => counts.open + counts.half_done + counts.disputed;
export const needsReview = (batch) => Object.values(batch.taxonomies).some((queue) => rowsToReview(queue) > 0);
export const cameCoded = ({ counts }, batch) => counts.given + counts.blank === batch.rows;

export function disputesOf(batch) {
  return Object.values(batch.taxonomies).reduce((sum, { counts }) => sum + counts.disputed, 0);
}
