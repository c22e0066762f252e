// Arguments: the module, its functions with commas between, and the file to write. See running.py.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [file, names, output] = process.argv.slice(2);

function fail(message) {
    console.error(message);
    process.exit(1);
}

function cell(word) {
    const text = word.slice(1);
    switch (word[0]) {
        case "-": return null;
        case "s": return Buffer.from(text, "hex").toString();
        case "b": return text === "1";
        case "i": return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
        case "n": return Number(text);
        default: return text;
    }
}

function json(value) {
    if (Array.isArray(value)) return `[${value.map(json)}]`;
    if (typeof value === "string") return JSON.stringify(value);
    return ["number", "bigint", "boolean"].includes(typeof value) ? String(value) : "null";
}

function attempt(call, row) {
    try {
        return json(call(row));
    } catch (error) {
        return JSON.stringify({ error: String(error) });
    }
}

const rules = await import(pathToFileURL(file)).catch((error) => fail(String(error)));
const functions = names.split(",").map((name) =>
    rules[name] ?? fail(`The module lacks the function ${name}(row).`));
const [columns, ...rows] = readFileSync(0, "ascii").split("\n").slice(0, -1)
    .map((line) => line.split(" ").filter(Boolean).map(cell));
const results = rows.map((cells) => {
    const row = Object.fromEntries(columns.map((column, i) => [column, cells[i]]));
    return `[${functions.map((call) => attempt(call, row))}]`;
});
writeFileSync(output, [json(rules.CLASSES), ...results].join("\n"));
