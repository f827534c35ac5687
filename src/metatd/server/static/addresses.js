// The app's addresses that the review screen links to, or stands at.

const addressOf = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

// With no id column, a record's id is its row number.
export const historyLink = (batch, record) => addressOf("history", record.id || record.row);

// Keeps the address true, for a reload or a bookmark, without making the app open the screen again.
export function showAddress(batch, mode, { code, row }) {
  const detail = { list: code, review: row }[mode];
  history.replaceState(history.state, "", detail ? addressOf(mode, batch, detail) : addressOf(mode, batch));
}
