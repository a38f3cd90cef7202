// Times, counts and names in words.

export const TOO_LATE = "Your answer came too late";

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (seconds < 60) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string} time */
export function date(time) {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function projectName(path) {
  return path.split(/[/\\]/).findLast(Boolean) ?? (path || "No project");
}

/** Each way in which they have ended, any yes first. @param {(Ending | undefined)[]} endings */
export function decisions(endings) {
  const sorted = endings.toSorted((a, b) => Number(!!b?.isYes) - Number(!!a?.isYes));
  return [...new Set(sorted.map((ending) => (ending ? decision(ending) : "It no longer waits")))].join("; ");
}

/** @param {{verdict: string, by: string | null}} ending */
export function decision({ verdict, by }) {
  return by ? `${verdict} · by ${by}` : verdict;
}
