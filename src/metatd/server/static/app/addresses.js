// The app's own addresses, such as #/review/March. Each part is encoded, since users name them.
import { path } from "./session.js";

export const address = (...parts) => `#/${path(...parts)}`;
export const goTo = (...parts) => location.assign(address(...parts));
export const goInsteadTo = (...parts) => location.replace(address(...parts));

export function addressParts() {
  try {
    return location.hash.replace(/^#\/?/, "").split("/").map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}
