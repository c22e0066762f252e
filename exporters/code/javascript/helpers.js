// The functions that exported JavaScript carries, a paragraph each. They follow model/cells.py.

/**
 * A number, or NaN if missing: NaN fails both `<=` and `>`.
 * @type {(value: unknown, column: string, gaps?: string[]) => number}
 */
const readNumber = (value, column, gaps) =>
    typeof value === "number" ? value : toNumber(value, column, gaps);

/** @type {(value: unknown, column: string, gaps?: string[]) => number} */
const toNumber = (value, column, gaps) => {
    if (isMissing(value, gaps)) return NaN;
    if (typeof value === "bigint" || typeof value === "boolean") return Number(value);
    const numeral = /^\s*[-+]?((\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|Infinity|NaN)\s*$/;
    if (typeof value === "string" && numeral.test(value)) return Number(value);
    throw refusal(value, column, "a number");
};

/**
 * A number that training read with a decimal comma, so "1.200" is in doubt.
 * @type {(value: unknown, column: string, gaps?: string[]) => number}
 */
const readCommaNumber = (value, column, gaps) => {
    if (typeof value === "string" && value.includes(".") && !isMissing(value, gaps)) {
        throw refusal(value, column, "a number");
    }
    return readNumber(value, column, gaps);
};

/**
 * A number that stands for a category, or NaN if missing. Past 2^53 it is a bigint.
 * @type {(value: unknown, column: string, gaps?: string[]) => number | bigint}
 */
const readCode = (value, column, gaps) => {
    const number = readNumber(value, column, gaps);
    if (Number.isNaN(number) || Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
    if (typeof value !== "number" && /^\s*-?\d+\s*$/.test(`${value}`)) return BigInt(`${value}`);
    throw refusal(value, column, "a bigint or its digits as text");
};

/**
 * True or false, also for 1 or 0 and for yes or no, or null if missing.
 * @type {(value: unknown, column: string, gaps?: string[]) => boolean | null}
 */
const readBoolean = (value, column, gaps) => {
    if (typeof value === "boolean") return value;
    if (isMissing(value, gaps)) return null;
    const word = typeof value === "object" ? "" : String(value).trim().toLowerCase();
    if (["1", "1.0", "true", "t", "yes", "y"].includes(word)) return true;
    if (["0", "0.0", "false", "f", "no", "n"].includes(word)) return false;
    throw refusal(value, column, "true or false");
};

/**
 * Text, or null if missing.
 * @type {(value: unknown, column: string) => string | null}
 */
const readText = (value, column) => {
    if (typeof value === "string") return value;
    if (isMissing(value)) return null;
    throw refusal(value, column, "text");
};

/**
 * Text, with "true" or "false" for a boolean, or null if missing.
 * @type {(value: unknown, column: string) => string | null}
 */
const readYesOrNo = (value, column) => {
    if (typeof value === "string") return value;
    return isMissing(value) ? null : String(readBoolean(value, column));
};

/**
 * Text, also for a code that was loaded as a number, or null if missing.
 * @type {(value: unknown, column: string) => string | null}
 */
const readDigits = (value, column) => {
    if (typeof value === "string") return value;
    if (isMissing(value)) return null;
    const digits = String(readCode(value, column));
    if (/e|^-?0\.0000/.test(digits)) throw refusal(value, column, "text");
    return digits;
};

/**
 * A time as text that sorts as time does, or "" if missing. A Date is refused, since it does not
 * say whether its local or its UTC clock is meant.
 * @type {(value: unknown, column: string, gaps?: string[]) => string}
 */
const readTime = (value, column, gaps) => {
    const time = isMissing(value, gaps) ? "" : fromIso(value, false);
    if (time === null) throw refusal(value, column, "ISO 8601 text with no zone");
    return time;
};

/**
 * The time in UTC, as text that sorts as time does, or "" if missing.
 * @type {(value: unknown, column: string, gaps?: string[]) => string}
 */
const readUtcTime = (value, column, gaps) => {
    const text = value instanceof Date ? value.toJSON() : value;
    const time = isMissing(text, gaps) ? "" : fromIso(text, true);
    if (time === null) throw refusal(value, column, "a Date, or ISO 8601 text with a zone");
    return time;
};

/**
 * "2024-01-02", "2024-01-02 08:30:00" or "2024-01-02 08:30:00.250000"; null for what is no time.
 * @type {(value: unknown, zoned: boolean) => string | null}
 */
const fromIso = (value, zoned) => {
    const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)?(Z|[-+][\d:]+)?)?$/;
    const parts = typeof value === "string" ? iso.exec(value.trim()) : null;
    if (!parts || zoned !== Boolean(parts[5])) return null;
    const [, day, clock = "00:00", seconds = ":00", fraction = "", zone = "Z"] = parts;
    const local = `${day}T${clock}${seconds}`;
    const offset = zone.length === 3 ? `${zone}:00` : zone.replace(/^(.\d\d)(\d\d)$/, "$1:$2");
    const utc = new Date(local + offset).toJSON();
    // Date would take February 30 for a day in March.
    const exists = new Date(`${local}Z`).toJSON()?.startsWith(local);
    if (!exists || utc?.length !== 24) return null;
    const time = `${utc.slice(0, 10)} ${utc.slice(11, 19)}.${fraction.padEnd(6, "0").slice(0, 6)}`;
    return time.replace(/( 00:00:00)?\.0{6}$/, "");
};

/** @type {(value: unknown, gaps?: string[]) => boolean} */
const isMissing = (value, gaps = []) => {
    if (value === null || Number.isNaN(value)) return true;
    const text = typeof value === "string" || typeof value === "number" ? `${value}`.trim() : null;
    return text !== null && (text === "" || gaps.includes(text));
};

/** @type {(value: unknown, column: string, wanted: string) => TypeError} */
const refusal = (value, column, wanted) => {
    const name = JSON.stringify(column);
    if (value === undefined) return new TypeError(`The row lacks column ${name}. A gap is null.`);
    const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
    return new TypeError(`Column ${name} must be ${wanted}, not ${shown}.`);
};

/** @type {(power: number) => number} */
const limitedExp = (power) => Math.exp(Math.min(Math.max(power, -EXP_LIMIT), EXP_LIMIT));

/** @type {(numbers: number[]) => number} */
const firstLargest = (numbers) => numbers.indexOf(Math.max(...numbers));
